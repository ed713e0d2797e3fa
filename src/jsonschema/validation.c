/* Whether a value is of a shape. */
#include "src/base/memory.h"
#include "src/base/utf8.h"
#include "src/config/text.h"
#include "src/jsonschema/internal.h"

enum {
    SHAPE_WEIGHT = 3
};

struct trial {
    struct inquiry *inquiry;
    const struct json_node *value;
    struct error *fault; /* NULL where a failure is no fault of the value's */
    bool *evaluated;     /* for each item or member; NULL while no shape asks */
};

#define REJECT(trial, ...)                                                                         \
    ((trial)->fault != NULL && ((void)FAIL_AT((trial)->fault, (trial)->value, __VA_ARGS__), false))

static bool admits(const struct trial *outer, const struct shape *shape);

static bool is_within(size_t count, struct count_range range)
{
    return count >= range.least && count <= range.most;
}

static bool has_count(const struct trial *trial, size_t count, struct count_range range,
                      const char *things)
{
    return is_within(count, range) || REJECT(trial, "it has %zu %s, and must have at %s %u", count,
                                             things, count < range.least ? "least" : "most",
                                             count < range.least ? range.least : range.most);
}

static bool admits_choice(const struct trial *trial, const struct shape *shape)
{
    if (shape->constant != NULL && !values_equal(trial->inquiry, shape->constant, trial->value))
        return REJECT(trial, "it is not the schema's constant");
    if (shape->choices == NULL)
        return true;
    VECTOR_FOR_EACH (choice, shape->choices)
        if (values_equal(trial->inquiry, choice, trial->value))
            return true;
    return REJECT(trial, "it is not among the values of the schema's enum");
}

/* `sign` points into the range. */
static bool is_inside(const struct trial *trial, struct number_bound bound, int sign)
{
    if (bound.number == NULL)
        return true;
    const long double number = sign * number_of(trial->value);
    const long double edge = sign * number_of(bound.number);
    return number > edge || (number == edge && !bound.is_exclusive) ||
           REJECT(trial, "it is beyond the %s%s of %s", bound.is_exclusive ? "exclusive " : "",
                  sign > 0 ? "minimum" : "maximum", text_excerpt(bound.number->text).text);
}

static bool admits_number(const struct trial *trial, const struct shape *shape)
{
    if (shape->multiple_of != NULL &&
        !is_multiple(number_of(trial->value), number_of(shape->multiple_of)))
        return REJECT(trial, "it is not a multiple of %s",
                      text_excerpt(shape->multiple_of->text).text);
    return is_inside(trial, shape->minimum, 1) && is_inside(trial, shape->maximum, -1);
}

static bool admits_string(const struct trial *trial, const struct shape *shape)
{
    const struct slice text = trial->value->text;
    return has_count(trial, utf8_count_characters(text), shape->length, "characters") &&
           (shape->pattern == NULL || pattern_occurs(trial->inquiry, shape->pattern->text, text) ||
            REJECT(trial, "it does not match '%s'", text_excerpt(shape->pattern->text).text));
}

static bool admits_part(const struct trial *trial, const struct shape *shape, size_t index)
{
    if (shape == NULL)
        return true;
    const struct trial part = {trial->inquiry, &trial->value->items[index], trial->fault};
    if (shape->types == 0 && trial->value->kind == NODE_OBJECT)
        return REJECT(&part, "the schema allows no property '%s'",
                      text_excerpt(part.value->key).text);
    if (!admits(&part, shape))
        return false;
    if (trial->evaluated != NULL)
        trial->evaluated[index] = true;
    return true;
}

static bool has_unique_items(const struct trial *trial)
{
    const struct json_node *array = trial->value;
    for (size_t later = 1; later < array->count && trial->inquiry->status == STATUS_OK; later++)
        for (size_t earlier = 0; earlier < later; earlier++)
            if (values_equal(trial->inquiry, &array->items[earlier], &array->items[later]))
                return REJECT(trial, "its items %zu and %zu are the same", earlier, later);
    return true;
}

static bool admits_array(const struct trial *trial, const struct shape *shape)
{
    const struct trial quiet = {trial->inquiry, trial->value, NULL, trial->evaluated};
    size_t contained = 0;
    for (size_t index = 0; index < trial->value->count; index++) {
        if (!admits_part(trial,
                         index < shape->first_items.count ? shape->first_items.items[index]
                                                          : shape->other_items,
                         index))
            return false;
        contained += admits_part(&quiet, shape->contains, index);
    }
    return has_count(trial, trial->value->count, shape->item_count, "items") &&
           (shape->contains == NULL || has_count(trial, contained, shape->contained_count,
                                                 "of the items that it must contain")) &&
           (!shape->has_unique_items || has_unique_items(trial));
}

static bool admits_name(const struct trial *trial, const struct shape *shape,
                        const struct json_node *member)
{
    const struct json_node name = {NODE_STRING, .text = member->key};
    return shape == NULL || admits(&(struct trial){trial->inquiry, &name}, shape) ||
           REJECT(trial, "the schema allows no property named '%s'",
                  text_excerpt(member->key).text);
}

static bool admits_member(const struct trial *trial, const struct shape *shape, size_t index)
{
    const struct json_node *member = &trial->value->items[index];
    const struct named_shape *property = named_shapes_find(&shape->properties, member->key);
    bool is_known = property != NULL;
    if (!admits_name(trial, shape->property_names, member) ||
        (is_known && !admits_part(trial, property->shape, index)))
        return false;
    VECTOR_FOR_EACH (pattern, &shape->pattern_properties) {
        if (!pattern_occurs(trial->inquiry, pattern->name, member->key))
            continue;
        is_known = true;
        if (!admits_part(trial, pattern->shape, index))
            return false;
    }
    return is_known || admits_part(trial, shape->other_properties, index);
}

static bool admits_object(const struct trial *trial, const struct shape *shape)
{
    if (!inquiry_spend(trial->inquiry, shape->required.count + shape->dependencies.count))
        return false;
    VECTOR_FOR_EACH (required, &shape->required)
        if (json_tree_find(trial->value, required->name) == NULL)
            return REJECT(trial, "it lacks the property '%s'", text_excerpt(required->name).text);
    for (size_t index = 0; index < trial->value->count; index++)
        if (!inquiry_spend(trial->inquiry, 1) || !admits_member(trial, shape, index))
            return false;
    VECTOR_FOR_EACH (dependency, &shape->dependencies)
        if (json_tree_find(trial->value, dependency->name) != NULL &&
            !admits(trial, dependency->shape))
            return false;
    return has_count(trial, trial->value->count, shape->property_count, "properties");
}

static size_t count_admitting(const struct trial *trial, const struct shapes *shapes, size_t enough)
{
    const struct trial quiet = {trial->inquiry, trial->value, NULL, trial->evaluated};
    size_t count = 0;
    for (size_t index = 0; index < shapes->count && (count < enough || trial->evaluated != NULL);
         index++)
        count += admits(&quiet, shapes->items[index]);
    return count;
}

static bool admits_combined(const struct trial *trial, const struct shape *shape)
{
    VECTOR_FOR_EACH (member, &shape->all_of)
        if (!admits(trial, *member))
            return false;
    if (shape->any_of.count > 0 && count_admitting(trial, &shape->any_of, 1) == 0)
        return REJECT(trial, "it fits no schema of anyOf");
    if (shape->one_of.count > 0 && count_admitting(trial, &shape->one_of, 2) != 1)
        return REJECT(trial, "it does not fit exactly one schema of oneOf");
    if (shape->excluded != NULL &&
        admits(&(struct trial){trial->inquiry, trial->value}, shape->excluded))
        return REJECT(trial, "it fits the schema that is excluded by not");
    if (shape->condition == NULL)
        return true;
    const bool holds = admits(&(struct trial){trial->inquiry, trial->value, NULL, trial->evaluated},
                              shape->condition);
    return admits(trial, or_any(holds ? shape->consequence : shape->alternative));
}

static bool admits_directly(const struct trial *trial, const struct shape *shape)
{
    const enum json_type type = type_of(trial->value);
    if (!(shape->types & type))
        return REJECT(trial, "it is %s, where the schema has %s", types_format(type).text,
                      types_format(shape->types).text);
    if (!admits_choice(trial, shape))
        return false;
    if (type & TYPES_OF_NUMBERS)
        return admits_number(trial, shape);
    return type == TYPE_OF_STRING  ? admits_string(trial, shape)
           : type == TYPE_OF_ARRAY ? admits_array(trial, shape)
                                   : type != TYPE_OF_OBJECT || admits_object(trial, shape);
}

static bool admits(const struct trial *outer, const struct shape *shape)
{
    const size_t count = outer->value->count;
    if (!inquiry_spend(outer->inquiry, (count + outer->value->text.size) / 16) ||
        !inquiry_descend(outer->inquiry, SHAPE_WEIGHT))
        return false;
    const struct shape *rest =
        outer->value->kind == NODE_ARRAY ? shape->unevaluated_items : shape->unevaluated_properties;
    struct trial trial = *outer;
    trial.evaluated =
        count > 0 && (rest != NULL || outer->evaluated != NULL) ? NEW_ARRAY(bool, count) : NULL;
    bool is_admitted = admits_directly(&trial, shape) && admits_combined(&trial, shape);
    for (size_t index = 0; is_admitted && trial.evaluated != NULL && index < count; index++)
        is_admitted = trial.evaluated[index] || admits_part(&trial, rest, index);
    /* What a shape has evaluated counts only if it admits the value. */
    for (size_t index = 0; is_admitted && outer->evaluated != NULL && index < count; index++)
        outer->evaluated[index] |= trial.evaluated[index];
    memory_free(trial.evaluated);
    outer->inquiry->depth -= SHAPE_WEIGHT;
    return is_admitted;
}

bool shape_admits(struct inquiry *inquiry, const struct shape *shape, const struct json_node *value,
                  struct error *fault)
{
    return admits(&(struct trial){inquiry, value, fault}, shape);
}
