/* An input of the text target is one byte for its kind, then the text. */
#pragma once

enum text_input {
    TEXT_DOCUMENT = 1,   /* a configuration file */
    TEXT_ASSIGNMENT,     /* the argument of --set */
    TEXT_TOPIC_PROPERTY, /* NAME=VALUE, as an admin client sets it, or for a group */
    TEXT_HTTP,           /* all that comes over a connection to the admin port */
    TEXT_PATTERN,        /* a line to match, then the regular expression */
    TEXT_INPUT_END,
};
