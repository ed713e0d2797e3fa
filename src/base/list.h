/* An intrusive doubly linked list. Zeroed memory is an empty list, or an unlinked link. */
#pragma once

#include "src/base/check.h"
#include "src/base/macros.h"

struct link {
    struct link *next;
    struct link *previous;
    struct list *list;
};

struct list {
    struct link *first;
    struct link *last;
    size_t count;
};

static inline bool list_is_empty(const struct list *list)
{
    return list->first == NULL;
}

static inline bool link_is_linked(const struct link *link)
{
    return link->list != NULL;
}

static inline void list_push(struct list *list, struct link *link)
{
    CHECK(!link_is_linked(link));
    *link = (struct link){.previous = list->last, .list = list};
    *(list->last != NULL ? &list->last->next : &list->first) = link;
    list->last = link;
    list->count++;
}

/* Does nothing when the link is in no list. */
static inline void link_remove(struct link *link)
{
    struct list *list = link->list;
    if (list == NULL)
        return;
    *(link->previous != NULL ? &link->previous->next : &list->first) = link->next;
    *(link->next != NULL ? &link->next->previous : &list->last) = link->previous;
    list->count--;
    *link = (struct link){0};
}

/* Takes the link out of whichever list holds it, and puts it at the end of `list`. */
static inline void list_move_to_end(struct list *list, struct link *link)
{
    link_remove(link);
    list_push(list, link);
}

static inline struct link *list_pop(struct list *list)
{
    struct link *first = list->first;
    if (first != NULL)
        link_remove(first);
    return first;
}

static inline void *link_owner(struct link *link, size_t offset)
{
    return link != NULL ? (char *)link - offset : NULL;
}

/* Each gives NULL where there is no such element. */
#define LINK_OWNER(link, type, member) ((type *)link_owner(link, offsetof(type, member)))
#define LIST_FIRST(list, type, member) LINK_OWNER((list)->first, type, member)
#define LIST_LAST(list, type, member) LINK_OWNER((list)->last, type, member)
#define LIST_POP(list, type, member) LINK_OWNER(list_pop(list), type, member)
#define LIST_NEXT(item, type, member) LINK_OWNER((item)->member.next, type, member)

/* The body may remove or free `item`, and no other element. */
// NOLINTBEGIN(bugprone-macro-parentheses): `type` and `item` form a declaration
#define LIST_FOR_EACH(item, list, type, member)                                                    \
    for (type *item = LIST_FIRST(list, type, member), *item##_next = NULL;                         \
         item != NULL && (item##_next = LIST_NEXT(item, type, member), true); item = item##_next)
// NOLINTEND(bugprone-macro-parentheses)
