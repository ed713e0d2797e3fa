#include "transform.h"

/* Called for each record of the input topic. It may write any number. */
static void on_record(const struct record *record)
{
    transform_write(record, NULL);
}

int main(void)
{
    transform_run(on_record);
}
