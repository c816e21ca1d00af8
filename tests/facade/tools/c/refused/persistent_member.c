#include <camille.h>
struct s { CAMILLE_PERSISTENT int count; };
// 2: only a static variable can be persistent
