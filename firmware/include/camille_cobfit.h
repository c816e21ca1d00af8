/* Replicates an application over a group of cards. See docs/reference/group.md.
 *
 * An application is a subclass of `replica`, with one CAMILLE_PERSISTENT instance. All that is
 * replicated lies in its state, which starts as zeros and which `cobfit` keeps. */
#ifndef CAMILLE_COBFIT_H
#define CAMILLE_COBFIT_H

#include <camille.h>
#include <stdbool.h>

#define COBFIT_MAX_PAYLOAD 8
#define COBFIT_STATE_SIZE 12

CAMILLE_PUBLIC("cobfit") CAMILLE_PERSISTENT_ONLY struct replica;

/* Gets the group's messages, in their order. The payload may be a traitor's, so this must not trap
 * on any. It must depend on nothing but its arguments, and change nothing but the state: a card
 * that has fallen behind gets the state from the others, without these calls. */
CAMILLE_METHOD void replica_apply(struct replica *self, uint8_t *state, uint8_t sender,
                                  const uint8_t *payload, uint8_t length);

/* Makes this the card's application. It fails if there is one, or the card has taken its seat. */
CAMILLE_PUBLIC("cobfit") bool cobfit_attach(struct replica *application);

/* Sends 1 to 8 bytes, for the attached application alone. It fails while the last message is in
 * flight, or the card is out of the view. */
CAMILLE_PUBLIC("cobfit") bool cobfit_multicast(struct replica *application, const uint8_t *payload,
                                               uint8_t length);

/* Copies the COBFIT_STATE_SIZE bytes of the state. */
CAMILLE_PUBLIC("cobfit") void cobfit_state(uint8_t *state);

#endif
