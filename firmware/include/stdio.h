/* A card has no files. This is here for sources that include it and use nothing of it. */
#include <stddef.h>
