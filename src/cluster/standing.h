/* What any replica can be asked during a rescue, as varints:
 *
 *   SERVICE_STANDING  the number of dead brokers, and their ids
 *   SERVICE_SEIZE     the same, and a term: the controller's replica takes its group over
 *   SERVICE_DAMAGE    an enum discarding */
#pragma once

/* The places of an answer's values. */
enum {
    STANDING_LAST_TERM,
    STANDING_LAST_INDEX,
    STANDING_FLAGS,
};

enum {
    STANDING_CAN_ELECT = 1,  /* a majority of the voters that it knows is not dead */
    STANDING_IS_DAMAGED = 2, /* so that it cannot lead */
};

enum {
    DAMAGE_COUNT
};
