#include "src/config/preference.h"

#include "src/config/text.h"

enum {
    RANK_UNLISTED = 1 << 16,
    RANK_RACKLESS,
};

static bool equals_without_spaces(struct slice text, const char *word)
{
    for (size_t place = 0; place < text.size; place++) {
        if (text.data[place] == ' ')
            continue;
        word += strspn(word, " ");
        if (*word == '\0' || (uint8_t)*word != text.data[place])
            return false;
        word++;
    }
    return word[strspn(word, " ")] == '\0';
}

bool preference_is_valid(struct slice text)
{
    const struct slice kind = text_split(&text, ':');
    if (slice_is_null(text))
        return equals_without_spaces(kind, "none");
    while (!slice_is_null(text))
        if (equals_without_spaces(text_split(&text, ','), ""))
            return false;
    return equals_without_spaces(kind, "racks") || equals_without_spaces(kind, "ordered_racks");
}

unsigned preference_rank(const char *preference, const char *rack)
{
    struct slice racks = slice_from_string(preference);
    const bool is_ordered = equals_without_spaces(text_split(&racks, ':'), "ordered_racks");
    if (slice_is_null(racks))
        return 0;
    for (unsigned place = 0; !slice_is_null(racks); place++)
        if (equals_without_spaces(text_split(&racks, ','), rack))
            return is_ordered ? place : 0;
    return is_ordered && rack[0] == '\0' ? RANK_RACKLESS : RANK_UNLISTED;
}
