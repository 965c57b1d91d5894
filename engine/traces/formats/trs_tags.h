/* The tags of the items in a .trs header. */
#pragma once

enum tag {
    TAG_TRACES = 0x41,
    TAG_SAMPLES = 0x42,
    TAG_CODING = 0x43,
    TAG_DATA_BYTES = 0x44,
    TAG_TITLE_BYTES = 0x45,
    TAG_TITLE = 0x46,
    TAG_DESCRIPTION = 0x47,
    TAG_X_OFFSET = 0x48,
    TAG_X_LABEL = 0x49,
    TAG_Y_LABEL = 0x4a,
    TAG_X_SCALE = 0x4b,
    TAG_Y_SCALE = 0x4c,
    TAG_VERSION = 0x4f,
    TAG_END = 0x5f,
    TAG_INPUT_OFFSET = 0x6b, /* then those of the output and the key */
    TAG_INPUT_BYTES = 0x6e,  /* likewise */
    TAG_SET_PARAMETERS = 0x76,
    TAG_DEFINITIONS = 0x77,
};

#define TRS_GROUP_NAME "TVLA:SET_INDEX"
