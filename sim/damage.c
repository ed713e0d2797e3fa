#include "sim/damage.h"

#include <inttypes.h>

#include "sim/files.h"
#include "sim/machine/disk.h"

enum {
    TRIES = 4,
    RECENT_ROUNDS = 12,
    ROUND_HEADER_SIZE = 28,
};

static struct random *random_of(const struct simulated_node *node)
{
    return sim_random(node->nodes->model->world);
}

static bool pick_file(struct simulated_node *node, const char *directory, const char *prefix,
                      const char *suffix, struct file_name *name)
{
    file_names names = {0};
    find_files(node->machine, directory, prefix, suffix, &names);
    const bool exists = names.count > 0;
    if (exists)
        *name = names.items[random_below(random_of(node), names.count)];
    VECTOR_FREE(&names);
    return exists;
}

/* A segment file of one member. */
struct target {
    struct simulated_node *node;
    struct damage damage;
    struct segment_file file;
};

static void target_free(struct target *target)
{
    segment_file_free(&target->file);
}

static const struct group_state *pick_group(const struct vandal *vandal,
                                            const struct simulated_node *node)
{
    const struct consensus *consensus = &node->nodes->consensus;
    const struct group_state *picked = NULL;
    size_t count = 0;
    VECTOR_FOR_EACH (group, &consensus->groups)
        if ((*group)->exists && survival_member(vandal->survival, *group, node->number) != NULL &&
            random_one_in(random_of(node), ++count))
            picked = *group;
    return picked;
}

/* It has no entries when there is none. */
static struct target pick_target(const struct vandal *vandal, struct simulated_node *node,
                                 const struct group_state *group)
{
    struct target target = {node, {group}};
    if (group == NULL)
        return target;
    target.damage.member = survival_member(vandal->survival, group, node->number);
    char prefix[24];
    (void)snprintf(prefix, sizeof prefix, "%" PRIu64 "-", group->number);
    struct file_name name;
    if (target.damage.member != NULL &&
        pick_file(node, DATA_DIRECTORY "/segments", prefix, ".log", &name))
        target.file = segment_file_load(node->machine, name);
    return target;
}

/* Sets the entries that harm to the block at `block` may cost. A repair writes whole blocks, so
 * those that share one with an entry that was hit are among them. */
static bool measure(struct target *target, uint64_t block)
{
    const __typeof__(target->file.entries) *entries = &target->file.entries;
    uint64_t start = block;
    uint64_t end = block + IO_BLOCK_SIZE;
    size_t first = 0;
    size_t past = 0;
    for (int pass = 0; pass < 2; pass++) {
        first = VECTOR_COUNT_WHILE(entries, entry, entry->end <= start);
        past = VECTOR_COUNT_WHILE(entries, entry, entry->start < end);
        if (first >= past)
            return false;
        start = MIN(start, align_down(entries->items[first].start, IO_BLOCK_SIZE));
        end = MAX(end, align_up(entries->items[past - 1].end, IO_BLOCK_SIZE));
    }
    /* One more on each side covers neighbours whose headers are already damaged. */
    target->damage.first_index = first > 0 ? entries->items[first - 1].index + 1 : 0;
    target->damage.last_index = past < entries->count ? entries->items[past].index - 1
                                                      : entries->items[past - 1].last_index;
    return target->damage.last_index <= target->damage.member->sealed_index;
}

static uint64_t pick_position(const struct target *target)
{
    struct random *random = random_of(target->node);
    const struct stored_entry *entry =
        &target->file.entries.items[random_below(random, target->file.entries.count)];
    const uint64_t position =
        entry->start +
        random_below(random, random_one_in(random, 3) ? 50 : entry->end - entry->start + 9);
    return MIN(position, target->file.bytes.size - 1);
}

static bool admit(struct vandal *vandal, const struct target *target)
{
    const struct damage *damage = &target->damage;
    if (!survival_admit(vandal->survival, damage, 1))
        return false;
    sim_trace(target->node->nodes->model->world,
              "%s on node%d is damaged within the entries %" PRIu64 " to %" PRIu64,
              damage->group->name, target->node->number, damage->first_index, damage->last_index);
    return true;
}

/* The position of a byte whose block may be harmed, or -1. */
static int64_t claim_position(struct vandal *vandal, struct target *target)
{
    for (int try = 0; try < TRIES && target->file.entries.count > 0; try++) {
        const uint64_t position = pick_position(target);
        if (measure(target, align_down(position, IO_BLOCK_SIZE)) && admit(vandal, target))
            return (int64_t)position;
    }
    return -1;
}

static bool flip_in_group(struct vandal *vandal, struct simulated_node *node,
                          const struct group_state *group)
{
    AUTO(target_free) struct target target = pick_target(vandal, node, group);
    const int64_t position = claim_position(vandal, &target);
    if (position >= 0 && random_one_in(random_of(node), 4))
        return sim_disk_spoil_block(node->machine, target.file.name.path, (uint64_t)position);
    return position >= 0 && sim_disk_flip_bit(node->machine, target.file.name.path,
                                              (uint64_t)position, random_below(random_of(node), 8));
}

bool flip_segment_bit(struct vandal *vandal, struct simulated_node *node)
{
    for (int try = 0; try < TRIES; try++)
        if (flip_in_group(vandal, node, pick_group(vandal, node)))
            return true;
    return false;
}

bool scatter_damage(struct vandal *vandal, struct simulated_node *node)
{
    const struct group_state *group = pick_group(vandal, node);
    bool hit_all = group != NULL;
    VECTOR_FOR_EACH (other, node->nodes) {
        bool is_spared = hit_all && survival_member(vandal->survival, group, other->number) != NULL;
        for (int try = 0; try < TRIES && is_spared; try++)
            is_spared = !flip_in_group(vandal, other, group);
        hit_all &= !is_spared;
    }
    return hit_all;
}

bool misdirect_write(struct vandal *vandal, struct simulated_node *node)
{
    static const uint8_t zeros[IO_BLOCK_SIZE];
    const struct group_state *group = pick_group(vandal, node);
    AUTO(target_free) struct target meant = pick_target(vandal, node, group);
    AUTO(target_free)
    struct target hit = pick_target(
        vandal, node, random_one_in(random_of(node), 2) ? group : pick_group(vandal, node));
    const int64_t from = claim_position(vandal, &meant);
    if (from < 0)
        return false;
    const uint64_t block = align_down((uint64_t)from, IO_BLOCK_SIZE);
    const size_t size = MIN(IO_BLOCK_SIZE, meant.file.bytes.size - block);
    sim_disk_overwrite(node->machine, meant.file.name.path, block, slice_make(zeros, size));
    const int64_t to = claim_position(vandal, &hit);
    if (to >= 0)
        sim_disk_overwrite(node->machine, hit.file.name.path,
                           align_down((uint64_t)to, IO_BLOCK_SIZE),
                           slice_make(meant.file.bytes.data + block, size));
    return true;
}

/* A process that has the file open would go on writing to it, so that one must be closed. */
static bool try_to_lose_segment(struct vandal *vandal, struct simulated_node *node)
{
    AUTO(target_free) struct target target = pick_target(vandal, node, pick_group(vandal, node));
    if (target.file.entries.count == 0 || (!target.file.is_closed && node->broker != NULL))
        return false;
    const struct member_state *member = target.damage.member;
    target.damage.first_index = target.file.entries.items->index;
    target.damage.last_index =
        target.file.is_closed ? VECTOR_LAST(&target.file.entries).last_index : member->last_index;
    if (target.damage.last_index > member->sealed_index || !admit(vandal, &target))
        return false;
    return random_one_in(random_of(node), 3)
               ? sim_disk_truncate(node->machine, target.file.name.path, pick_position(&target))
               : sim_disk_remove(node->machine, target.file.name.path);
}

bool lose_segment(struct vandal *vandal, struct simulated_node *node)
{
    for (int try = 0; try < 2 * TRIES; try++)
        if (try_to_lose_segment(vandal, node))
            return true;
    return false;
}

static struct file_name store_directory(uint32_t store)
{
    struct file_name name;
    (void)snprintf(name.path, sizeof name.path, DATA_DIRECTORY "/journals/%u", store);
    return name;
}

static uint32_t pick_store(const struct simulated_node *node)
{
    return (uint32_t)random_below(random_of(node),
                                  sim_process_settings(node->machine)->shard_count);
}

static bool spoil(struct simulated_node *node, const char *path)
{
    struct random *random = random_of(node);
    const uint64_t position = random_below(random, (uint64_t)sim_disk_size(node->machine, path));
    return random_one_in(random, 3) ? sim_disk_remove(node->machine, path)
                                    : sim_disk_flip_bit(node->machine, path, position,
                                                        (unsigned)random_below(random, 8));
}

bool damage_spare_file(struct vandal *vandal, struct simulated_node *node)
{
    (void)vandal;
    struct file_name name;
    if (random_one_in(random_of(node), 2))
        return pick_file(node, DATA_DIRECTORY "/segments", "", ".index", &name) &&
               spoil(node, name.path);
    /* Always the same copy, so that the other stays good. */
    return node_is_ready(node) &&
           pick_file(node, store_directory(pick_store(node)).path, "checkpoint",
                     node->number % 2 == 0 ? ".1" : ".2", &name) &&
           spoil(node, name.path);
}

/* A round may hold any entry of any log of its store. */
static bool admit_store(struct vandal *vandal, const struct simulated_node *node, uint32_t store)
{
    VECTOR(struct damage) damages = {0};
    bool is_known = true;
    VECTOR_FOR_EACH (group, &node->nodes->consensus.groups) {
        if (!(*group)->exists || !has_node((*group)->nodes, node->number))
            continue;
        struct member_state *member = survival_member(vandal->survival, *group, node->number);
        is_known &= member != NULL && member->is_running;
        if (is_known && member->shard == store)
            VECTOR_PUSH(&damages, (struct damage){*group, member, 0, member->last_index});
    }
    const bool is_admitted =
        is_known && survival_admit(vandal->survival, damages.items, damages.count);
    VECTOR_FREE(&damages);
    return is_admitted;
}

/* A round is written only once the one before it is durable, so the newest two prove nothing. */
static bool pick_sealed_round(struct simulated_node *node, uint32_t store, uint64_t after,
                              struct stored_round *picked)
{
    file_names names = {0};
    stored_rounds rounds = {0};
    find_files(node->machine, store_directory(store).path, "", ".journal", &names);
    VECTOR_FOR_EACH (name, &names)
        find_rounds(node->machine, *name, &rounds);
    uint64_t newest = 0;
    VECTOR_FOR_EACH (round, &rounds)
        newest = MAX(newest, round->sequence);
    size_t count = 0;
    VECTOR_FOR_EACH (round, &rounds)
        if (round->sequence > after && round->sequence + 2 <= newest && round->data_size > 0 &&
            round->sequence + RECENT_ROUNDS > newest && random_one_in(random_of(node), ++count))
            *picked = *round;
    VECTOR_FREE(&names);
    VECTOR_FREE(&rounds);
    return count > 0;
}

bool flip_journal_bit(struct vandal *vandal, struct simulated_node *node)
{
    struct random *random = random_of(node);
    const uint32_t store = pick_store(node);
    uint64_t *hit_round = &vandal->hit_rounds[node->number][store];
    struct stored_round round = {0};
    if (!node_is_ready(node) || !pick_sealed_round(node, store, *hit_round, &round))
        return false;
    /* The first copy of the contents is spare, but for its sequence, which this file reads. */
    const bool hits_data = !random_one_in(random, 3);
    if (hits_data && !admit_store(vandal, node, store))
        return false;
    *hit_round = round.sequence;
    const uint64_t position =
        hits_data ? round.data_start + random_below(random, round.data_size)
        : random_one_in(random, 2)
            ? round.start + random_below(random, 6)
            : round.start + ROUND_HEADER_SIZE + random_below(random, round.contents_size);
    return sim_disk_flip_bit(node->machine, round.file.path, position,
                             (unsigned)random_below(random, 8));
}

bool ruin_store(struct vandal *vandal, struct simulated_node *node)
{
    if (!node_is_ready(node) || !survives_loss(vandal->survival, 1U << node->number))
        return false;
    node_crash(node, true);
    const bool takes_journal = random_one_in(random_of(node), 2);
    file_names names = {0};
    find_files(node->machine, store_directory(0).path, takes_journal ? "" : "checkpoint",
               takes_journal ? ".journal" : "", &names);
    VECTOR_FOR_EACH (name, &names)
        sim_disk_remove(node->machine, name->path);
    VECTOR_FREE(&names);
    node_note_ruin(node);
    return true;
}
