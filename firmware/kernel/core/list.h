/* Circular lists whose links live in their members, so that joining one never allocates.
 * A link that is on no list points at itself. */
#pragma once
#include "kernel/core/base.h"

struct list {
    struct list *next, *previous;
};

static inline void list_init(struct list *list)
{
    list->next = list->previous = list;
}

static inline bool list_empty(const struct list *list)
{
    return list->next == list;
}

static inline bool list_linked(const struct list *link)
{
    return !list_empty(link);
}

/* Before a list's head is the list's end. */
static inline void list_insert_before(struct list *place, struct list *link)
{
    link->next = place;
    link->previous = place->previous;
    place->previous->next = link;
    place->previous = link;
}

static inline void list_move_all(struct list *end, struct list *from)
{
    if (list_empty(from))
        return;
    from->next->previous = end->previous;
    end->previous->next = from->next;
    from->previous->next = end;
    end->previous = from->previous;
    list_init(from);
}

/* Harmless on a link that is on no list. */
static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}
