#include "check.h"

struct box { uint8_t width, height; };

CAMILLE_PUBLIC("shapes") CAMILLE_CLASS struct shape;
CAMILLE_METHOD int shape_area(const struct shape *self);
CAMILLE_METHOD int shape_price(struct shape *self);
CAMILLE_METHOD struct box shape_box(struct shape *self, uint8_t margin);
CAMILLE_METHOD uint8_t shape_rate(struct shape *self);
CAMILLE_METHOD void shape_set_rate(struct shape *self, uint8_t rate);

CAMILLE_PUBLIC("shapes") CAMILLE_EXTENDS(shape) struct square;
CAMILLE_METHOD void square_resize(struct square *self, const uint8_t *side);

struct lot {
    struct shape *shape;
    int (*measure)(const struct shape *);
    const char *label;
};

CAMILLE_PUBLIC("shapes") struct shape *stock(int index);
CAMILLE_PUBLIC("shapes") int appraise(const struct lot *lot);
