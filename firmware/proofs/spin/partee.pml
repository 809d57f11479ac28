/* PARTEE's ring, as appendix A.2 of Habeeb's dissertation describes it.
 *
 * SLOTS buffers are listed in a ready ring of twice that length. A publisher claims the tail's
 * position and empties it, which gives it a buffer. It fills the buffer, claims the head's position
 * and stores the buffer there, stamped with that position's round. It makes SLOTS tries at each.
 *
 * The appendix gives no first state. Here the buffers fill the first positions and the reader starts
 * behind them. A slot that could not be published stays with its publisher, for its next message.
 *
 * The caller defines SLOTS, PUBLISHERS, MESSAGES (in all) and DEATHS; READER, which is NONE, SKIPS
 * (passes over an empty position) or WAITS (stops at one); and PROPERTY, the one to check. */

#define NONE 0
#define SKIPS 1
#define WAITS 2

#define no_message_is_torn 1
#define no_buffer_has_two_owners 2
#define a_death_costs_at_most_one_slot 3
#define every_free_slot_is_between_tail_and_head 4
#define a_message_lands_where_readers_look 5
#define a_publisher_always_gets_a_slot 6
#define a_reader_that_keeps_up_misses_nothing 7

#define check(property, holds) assert(PROPERTY != property || (holds))

#define POSITIONS (2 * SLOTS)
#define INVALID 255
#define ready_at(position) ready[(position) % POSITIONS]
#define round_of(number) ((number) / SLOTS)

byte head = SLOTS, tail;
byte ready[POSITIONS] = INVALID;
byte first_word[SLOTS], second_word[SLOTS];

/* What only the checks know. */
byte drafted, published, received, deaths, stopped, kept;
bool held[SLOTS], killed[PUBLISHERS];
hidden byte i, listed;

byte next = SLOTS; /* the reader's position */

#define is_current(position) \
    (ready_at(position) != INVALID && round_of(ready_at(position)) == round_of(position))

inline count_listed(from, to)
{
    listed = 0;
    for (i : from .. to - 1) { listed = listed + (ready_at(i) != INVALID) }
}

inline allocate()
{
    do
    :: d_step { slot == INVALID && tries < SLOTS; position = tail; tail++; tries++ }
       d_step {
           if
           :: ready_at(position) != INVALID ->
               slot = ready_at(position) % SLOTS;
               check(no_buffer_has_two_owners, !held[slot]);
               held[slot] = true
           :: else
           fi;
           ready_at(position) = INVALID;
           position = 0
       }
    :: else -> break
    od;
    atomic { check(a_publisher_always_gets_a_slot, slot != INVALID); tries = 0 }
}

inline publish()
{
    do
    :: d_step { slot != INVALID && tries < SLOTS; position = head; head++; tries++ }
       d_step {
           if
           :: ready_at(position) == INVALID ->
               ready_at(position) = round_of(position) * SLOTS + slot;
               check(a_message_lands_where_readers_look, position >= tail);
               held[slot] = false;
               slot = INVALID;
               published++
           :: else
           fi;
           position = 0
       }
    :: else -> break
    od;
    tries = 0
}

/* Whether a scan would move the reader now, for up to 8 POSITIONS. */
#define offers(ahead) (next + ahead < head && is_current(next + ahead))
#if READER == WAITS
#define has_unread (next < tail || offers(0))
#else
#define has_unread (next < tail || offers(0) || offers(1) || offers(2) || offers(3) || \
                    offers(4) || offers(5) || offers(6) || offers(7))
#endif

/* For that property no message begins until the reader has done all that it can. */
#define may_begin (PROPERTY != a_reader_that_keeps_up_misses_nothing || !has_unread)

proctype publisher(byte me)
{
    byte serial, slot = INVALID, position, tries;
    {
        do
        :: d_step { drafted < MESSAGES && may_begin; drafted++; serial = drafted }
           allocate();
           if
           :: slot != INVALID ->
#if PROPERTY == no_message_is_torn
               first_word[slot] = serial;
               second_word[slot] = serial;
#endif
               serial = 0;
               publish()
           :: else
           fi
        :: atomic { drafted == MESSAGES -> kept = kept + (slot != INVALID); break }
        od
    } unless { killed[me] }
    atomic { stopped++; serial = 0; slot = 0; position = 0; tries = 0 }
}

/* One scan, from its own position to the head that it saw, for the first message. */
proctype reader()
{
    byte at, end, stamp, first, second;
    do
    :: d_step { has_unread; next = (tail > next -> tail : next); at = next }
       end = head;
       do
       :: d_step { at < end && is_current(at); stamp = ready_at(at) }
          first = first_word[stamp % SLOTS];
          second = second_word[stamp % SLOTS];
          d_step {
              if
              :: ready_at(at) == stamp ->
                  check(no_message_is_torn, first == second);
                  received++;
                  next = at + 1
              :: else
              fi;
              stamp = 0; first = 0; second = 0
          }
          break
       :: atomic { at < end && !is_current(at) && READER == SKIPS -> at++ }
       :: else -> break
       od;
       atomic { at = 0; end = 0 }
    :: stopped == PUBLISHERS && !has_unread -> break
    od
}

init
{
    byte n;
    atomic {
        for (n : 0 .. SLOTS - 1) { ready[n] = n }
        for (n : 0 .. PUBLISHERS - 1) { run publisher(n) }
        if
        :: READER != NONE -> run reader()
        :: else
        fi
    }
    do
    :: d_step { deaths < DEATHS; killed[deaths] = true; deaths++ }
    :: else -> break
    od;
    _nr_pr == 1;
    d_step {
        check(a_reader_that_keeps_up_misses_nothing, received == published);
        count_listed(0, POSITIONS);
        check(a_death_costs_at_most_one_slot, listed + kept + deaths >= SLOTS);
        count_listed(tail, head);
        check(every_free_slot_is_between_tail_and_head, listed + kept + deaths >= SLOTS)
    }
}
