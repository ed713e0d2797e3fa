/* An input of the batch target is one byte of these flags, then a batch. */
#pragma once

enum batch_input_flag {
    /* The records are also compressed by this codec, if the batch has none of its own. */
    INPUT_COMPRESSION_MASK = 0x07,
    INPUT_KEEP_CHECKSUM = 0x08, /* otherwise the length and the CRC are mended */
    INPUT_KEY_REQUIRED = 0x10,
    INPUT_LOG_APPEND_TIME = 0x20,
    INPUT_NARROW_TIME_WINDOW = 0x40,
    INPUT_CANCEL = 0x80,
};
