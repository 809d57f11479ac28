/* lib/ring/ring.c, with one indivisible step for each of its accesses to shared memory.
 *
 * A comment "C: function operation" names the access that a step stands for, and a test compares
 * those with the source. An entry's tag and buffer, one word in C, are two fields that always move
 * together. The tag is kept as its lap, which orders one slot's tags alike.
 * Buffers are named plainly, without the XOR that makes zeroed memory a valid ring.
 *
 * A publisher that dies is one that never takes its next step. Spin tries every such schedule, and
 * no check here waits for a publisher to finish, so each holds with any of them dead at any step.
 *
 * The caller defines SLOTS, SPARES, PUBLISHERS, MESSAGES (in all), COMMIT_ATTEMPTS; JOINS,
 * whether the reader joins at any moment or is there from the first message; and SOLO, whether the
 * one publisher uses ring_solo_draft and ring_solo_commit. */

#define BUFFERS (SLOTS + SPARES)
#define SEAT_TAKEN 255
#define DRAFT 254
#define JUNK 253
#define slot_of(number) ((number) % SLOTS)
#define lap_of(number) ((number) / SLOTS + 1)
#define has_unread (entry_lap[slot_of(next)] >= lap_of(next))
#define entry_is(number, lap, buffer) \
    (entry_lap[slot_of(number)] == lap && entry_buffer[slot_of(number)] == buffer)

/* Shared memory. A message is two words, so that a torn one shows. Both are written as DRAFT, and
 * the commit renames them to the message's place in the order of all commits. */
byte head;
byte entry_lap[SLOTS], entry_buffer[SLOTS];
byte spare[SPARES];
byte first_word[BUFFERS] = JUNK, second_word[BUFFERS] = JUNK;

/* What only the checks know. */
byte published, drafts;
byte midway;        /* publishers, alive or dead, that have a draft and have not returned */
bool held[BUFFERS]; /* by one of them */
hidden byte i, empty_seats, owners[BUFFERS];

/* The properties. The flag in each makes Spin print its name when it fails. */
#define check(name, holds) name = (holds); assert(name)
hidden byte every_buffer_has_one_owner, a_death_costs_at_most_one_spare, a_spare_each_is_enough,
    an_attempt_fails_only_for_a_rival, no_message_is_torn, messages_come_once_and_in_order,
    only_overwritten_messages_are_skipped, every_loss_is_counted, empty_means_all_was_read,
    a_reader_joins_after_the_newest;

inline audit()
{
    empty_seats = 0;
    for (i : 0 .. BUFFERS - 1) { owners[i] = held[i] }
    for (i : 0 .. SLOTS - 1) { owners[entry_buffer[i]]++ }
    for (i : 0 .. SPARES - 1) {
        if
        :: spare[i] == SEAT_TAKEN -> empty_seats++
        :: else -> owners[spare[i]]++
        fi
    }
    for (i : 0 .. BUFFERS - 1) { check(every_buffer_has_one_owner, owners[i] == 1) }
    check(a_death_costs_at_most_one_spare, empty_seats <= midway)
}

inline rename(word)
{
    word = (word == DRAFT -> published : JUNK)
}

/* Locals are cleared once they are spent, which merges states that differ in nothing else. */
inline ring_reserve()
{
    do
    :: d_step { /* C: take_seat exchange */
           !drafting && (seat > 0 || published + drafts < MESSAGES);
           if
           :: spare[seat] != SEAT_TAKEN ->
               buffer = spare[seat];
               spare[seat] = SEAT_TAKEN;
               drafting = true;
               held[buffer] = true;
               midway++;
               drafts++;
               audit()
           :: else ->
               seat = (seat + 1) % SPARES; /* from BH_E_BUSY, the caller starts again */
               check(a_spare_each_is_enough, seat > 0 || SPARES < PUBLISHERS)
           fi
       }
    :: drafting -> break
    od
}

inline ring_commit()
{
    do
    :: d_step { /* C: try_commit load */
           !won && attempt < COMMIT_ATTEMPTS;
           number = head
       }
       d_step { /* C: try_commit load */
           old_lap = entry_lap[slot_of(number)];
           old_buffer = entry_buffer[slot_of(number)]
       }
       d_step { /* C: try_commit compare_exchange */
           won = old_lap < lap_of(number) && entry_is(number, old_lap, old_buffer);
           if
           :: won ->
               entry_lap[slot_of(number)] = lap_of(number);
               entry_buffer[slot_of(number)] = buffer;
               rename(first_word[buffer]);
               rename(second_word[buffer]);
               published++;
               drafts--;
               held[buffer] = false;
               buffer = old_buffer;
               held[buffer] = true;
               audit()
           :: else -> check(an_attempt_fails_only_for_a_rival, number < published)
           fi;
           old_lap = 0; old_buffer = 0
       }
       d_step { /* C: try_commit compare_exchange */
           head = (head == number -> number + 1 : head);
           /* So the next attempt is at a later message, and cannot lose to the same rival. */
           check(an_attempt_fails_only_for_a_rival, head > number);
           attempt = (won -> 0 : attempt + 1);
           number = 0
       }
    :: atomic { /* C: fill_seat store, of the oldest buffer, or for ring_cancel of the draft's */
           won || attempt == COMMIT_ATTEMPTS;
           spare[seat] = buffer;
           held[buffer] = false;
           midway--;
           drafts = drafts - !won;
           d_step { audit(); seat = 0; buffer = 0; attempt = 0; won = false; drafting = false }
           break
       }
    od
}

#if SOLO
proctype publisher()
{
    byte number, buffer;
    do
    :: d_step {
           number < MESSAGES;
           buffer = (number + SLOTS) % (SLOTS + 1);
           for (i : 0 .. SLOTS - 1) { check(every_buffer_has_one_owner, entry_buffer[i] != buffer) }
       }
       first_word[buffer] = DRAFT;
       second_word[buffer] = DRAFT;
       if
       :: d_step { /* C: ring_solo_commit store */
              entry_lap[slot_of(number)] = lap_of(number);
              entry_buffer[slot_of(number)] = buffer;
              rename(first_word[buffer]);
              rename(second_word[buffer]);
              published++
          }
          d_step { head = number + 1; number++ } /* C: ring_solo_commit store */
       :: skip /* the draft is dropped */
       fi
    od
}
#else
proctype publisher()
{
    byte seat, buffer, attempt, number, old_lap, old_buffer;
    bool drafting, won;
    do
    :: ring_reserve();
       first_word[buffer] = DRAFT;
       second_word[buffer] = DRAFT;
       ring_commit()
    od
}
#endif

inline ring_join()
{
    d_step { next = head; before = published } /* C: ring_join load */
    d_step { /* C: ring_has_unread load */
        next = (has_unread -> next + 1 : next);
        check(a_reader_joins_after_the_newest, before <= next && next <= published);
        accounted = next;
        before = 0
    }
}

inline catch_up()
{
    d_step { /* C: catch_up load */
        lapped;
        gap = (head - SLOTS > next -> head - SLOTS - next : 1);
        next = next + gap;
        accounted = accounted + gap;
        check(only_overwritten_messages_are_skipped, next + SLOTS <= published);
        check(every_loss_is_counted, accounted == next);
        gap = 0; lapped = false
    }
}

inline ring_read()
{
    d_step { /* C: ring_read load */
        !lapped;
        if
        :: !has_unread -> check(empty_means_all_was_read, next == published)
        :: entry_lap[slot_of(next)] > lap_of(next) -> lapped = true
        :: else -> lap = entry_lap[slot_of(next)]; buffer = entry_buffer[slot_of(next)]
        fi
    }
    if
    :: lap > 0 ->
        first = first_word[buffer]; /* C: ring_read load, with the rest of the envelope and the payload's copy */
        second = second_word[buffer];
        d_step { /* C: ring_read load */
            lapped = !entry_is(next, lap, buffer);
            if
            :: !lapped ->
                check(no_message_is_torn, first == second);
                check(messages_come_once_and_in_order, first == next);
                next++;
                accounted++
            :: else
            fi;
            lap = 0; buffer = 0; first = 0; second = 0
        }
    :: else
    fi
}

proctype reader()
{
    byte next, lap, buffer, first, second, gap, before;
    byte accounted; /* messages from before it joined, received, or counted as lost */
    bool lapped;
#if JOINS
    ring_join();
#endif
    do
    :: ring_read()
    :: catch_up()
    od
}

init
{
    byte n;
    atomic {
        for (n : 0 .. SLOTS - 1) { entry_buffer[n] = n }
        for (n : 0 .. SPARES - 1) { spare[n] = SLOTS + n }
        for (n : 1 .. PUBLISHERS) { run publisher() }
        run reader()
    }
}
