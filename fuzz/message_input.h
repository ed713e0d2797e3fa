/* An input of the message target is one byte for its kind, then what another node sent. */
#pragma once

enum message_input {
    MESSAGE_RAFT,          /* with any entries or snapshot behind it */
    MESSAGE_CONFIGURATION, /* of a Raft group */
    /* The controller's snapshot or nothing, then the commands that follow it; each is sized. */
    MESSAGE_METADATA,
    MESSAGE_PRODUCERS, /* and transactions, as in a partition's snapshot */
    MESSAGE_TRANSACTION_CALL,
    MESSAGE_TABLE_REPORT, /* which is also read as a receipt, and as a table's marks */
    MESSAGE_INPUT_COUNT,
};
