"""A list whose nodes come from a pool, and the statements that use it."""

from tests.differential.structs.values import Hazard

_DEFINITIONS = """\
struct node {{ {members} }};
struct list {{ struct node *head, *spare; }};
static struct node pool[{count}];
static struct list list;
static void release(struct list *l, struct node *n) {{
    n->next = l->spare;
    l->spare = n;
}}
static struct node **locate(struct list *l, uint8_t key) {{
    struct node **link = &l->head;
    while (*link && (*link)->key < key) link = &(*link)->next;
    return link;
}}
static void insert(struct list *l, uint8_t key, const uint8_t *data) {{
    struct node *n = l->spare, **link = locate(l, key);
    {unless_empty}
    l->spare = n->next;
    *n = (struct node){{.key = key, .data = data, .next = *link}};
    *link = n;
}}
static void drop(struct list *l, uint8_t key) {{
    struct node **link = locate(l, key), *n = *link;
    {unless_absent}
    *link = n->next;
    release(l, n);
}}
static uint8_t weigh(const struct node *n) {{
    return n ? n->key + n->data[1] + 3u * weigh(n->next) : 1;
}}"""
_REVERSAL = (
    "struct node *done = 0, *n = list.head, *next;",
    "for (; n; n = next) next = n->next, n->next = done, done = n;",
    "list.head = done;",
)


class Pool:
    """The nodes lie in one array, but for perhaps one other static and one local of `bench`."""

    def __init__(self, code, data):
        self.code, self.random, self.values = code, code.random, code.values
        self.data = data  # the shape of a node's pointer
        self.count = self.random.randint(2, 4)

    def definitions(self):
        members = ["struct node *next;", "uint8_t key;", "const uint8_t *data;"]
        self.random.shuffle(members)

        return _DEFINITIONS.format(
            members=" ".join(members),
            count=self.count,
            unless_empty=self._null_test(),
            unless_absent=self._null_test(),
        ).splitlines()

    def _null_test(self):
        return "" if self.values.slips(Hazard.NULL, 0.4) else "if (!n) return;"

    def start(self):
        """The list carries over to the next call unless it may point into this one's frame."""
        code, storage = self.code, self.random.choice((None, None, "static ", ""))
        if storage is not None:
            code.line(f"{storage}struct node extra;")
        is_lasting = (storage != "" and not self.data.life) or self.values.slips(
            Hazard.LIFETIME, 0.5
        )
        with code.braces("if (!list.head && !list.spare)" if is_lasting else ""):
            code.line("list.head = list.spare = 0;")
            code.line(f"for (int i = 0; i < {self.count}; i++) release(&list, &pool[i]);")
            if storage is not None:
                code.line("release(&list, &extra);")

    def use(self, scope, size):
        code, key = self.code, self.values.any(scope, 0)
        match self.random.randrange(6):
            case 0:
                code.line(f"drop(&list, {key});")
            case 1:
                with code.braces(""):
                    for line in _REVERSAL:
                        code.line(line)
            case _:
                data = self.values.value(scope, self.data, self.data.life)
                code.line(f"insert(&list, {key}, {data});")
        return code.block(scope, size)
