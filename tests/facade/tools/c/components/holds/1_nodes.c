#include "check.h"

CAMILLE_COUNTED struct node { struct node *next; uint8_t value; };

static struct node pool[2];
static struct node *head;
static CAMILLE_PERSISTENT struct node lasting[1];
static CAMILLE_PERSISTENT struct node *kept;

int test_a_pool_runs_out(void)
{
    struct node *a = camille_new(pool), *b = camille_new(pool);
    CHECK(!camille_new(pool));
    CHECK(a && b && a != b);
    CHECK(camille_new(pool));
    return 0;
}

int test_a_slot_holds(void)
{
    struct node *node = head = camille_new(pool);
    node->value = 5;
    CHECK(!camille_free(node) && node->value == 5);
    head = NULL;
    CHECK(camille_free(node) && !node && camille_free(node));
    return 0;
}

int test_freeing_lets_go_of_fields(void)
{
    head = camille_new(pool);
    struct node *second = head->next = camille_new(pool);
    CHECK(!camille_free(second));
    CHECK(camille_free(head) && !head);
    CHECK(camille_free(second));
    return 0;
}

int test_a_local_array_holds_though_it_is_never_read(void)
{
    struct node *both[2];
    for (int i = 0; i < 2; i++)
        both[i] = camille_new(pool);
    CHECK(!camille_new(pool));
    both[0] = NULL;
    CHECK(camille_new(pool));
    return 0;
}

static void ignore(struct node *node) {}

int test_any_later_use_holds(void)
{
    struct node *node = camille_new(pool), *other = node;
    int is_freed = camille_free(node);
    ignore(other);
    CHECK(!is_freed);
    return 0;
}

static uint8_t had_room;

static struct node *look_for_room(struct node *node)
{
    had_room = camille_new(pool) != NULL;
    return node;
}

int test_a_result_holds_though_it_is_ignored(void)
{
    head = camille_new(pool);
    look_for_room(camille_new(pool));
    head = NULL;
    CHECK(!had_room);
    return 0;
}

static int is_room_after_writing(uint8_t *value)
{
    *value = 1;
    return camille_new(pool) != NULL;
}

int test_a_pointer_into_fields_holds(void)
{
    head = camille_new(pool);
    CHECK(!is_room_after_writing(&camille_new(pool)->value));
    head = NULL;
    return 0;
}

int test_keeping(void)
{
    kept = camille_new(lasting);
    kept->value = 8;
    return 0;
}

int test_what_was_kept(void)
{
    CHECK(!camille_new(lasting) && kept->value == 8);
    CHECK(camille_free(kept) && camille_new(lasting)->value == 0);
    return 0;
}

int test_ram_in_a_persistent_pointer(void) // traps: reference outlives its target
{
    kept = camille_new(pool);
    return 0;
}
