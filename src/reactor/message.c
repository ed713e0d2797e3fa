/* Each ordered pair of shards has one inbox: a stack that only the sender pushes batches onto and
 * that the receiver takes whole, then reverses. */
#include "src/reactor/internal.h"

void shard_send(struct shard *shard, uint32_t target, struct message *message)
{
    CHECK(target < shard->count);
    struct outbox *outbox = &shard->outboxes[target];
    message->next = outbox->newest;
    outbox->newest = message;
    if (outbox->oldest == NULL)
        outbox->oldest = message;
}

void messages_flush(struct shard *shard)
{
    for (uint32_t index = 0; index < shard->count; index++) {
        struct outbox *outbox = &shard->outboxes[index];
        if (outbox->newest == NULL)
            continue;
        struct shard *target = reactor_shard(shard->reactor, index);
        _Atomic(struct message *) *inbox = &target->inboxes[shard->index];
        struct message *unread = atomic_load_explicit(inbox, memory_order_relaxed);
        do
            outbox->oldest->next = unread;
        while (!atomic_compare_exchange_weak(inbox, &unread, outbox->newest));
        *outbox = (struct outbox){0};
        if (atomic_load(&target->asleep) && atomic_exchange(&target->asleep, false))
            target->io->methods->wake(target->io);
    }
}

void messages_receive(struct shard *shard)
{
    for (uint32_t index = 0; index < shard->count; index++) {
        if (atomic_load_explicit(&shard->inboxes[index], memory_order_relaxed) == NULL)
            continue;
        struct message *newest = atomic_exchange(&shard->inboxes[index], NULL);
        struct message *oldest = NULL;
        while (newest != NULL) {
            struct message *message = newest;
            newest = message->next;
            message->next = oldest;
            oldest = message;
        }
        while (oldest != NULL) {
            struct message *message = oldest;
            oldest = message->next;
            message->receive(shard, message);
        }
    }
}

bool messages_are_waiting(const struct shard *shard)
{
    for (uint32_t index = 0; index < shard->count; index++)
        if (atomic_load(&shard->inboxes[index]) != NULL)
            return true;
    return false;
}
