/* A group of 4 to 7 cards that tolerates traitors, after Ramasamy, Agbaria and Sanders, "CoBFIT: A
 * Component-Based Framework for Intrusion Tolerance". See docs/reference/group.md for its use.
 *
 * THE PROTOCOL
 *
 * Of n seats, t may be faulty. A quorum is n - t of the founding seats, whatever the view. So any
 * two quorums share a correct seat, and any t + 1 seats include one.
 *
 * Each seat has one slot in each round. A round runs only if a member has a message, a card wants
 * to join, or a member is convicted. Each slot is decided IN or OUT. The messages of those that are
 * IN are delivered in the order of their seats, and those seats are the next view.
 *
 * A card's row is all that it has said in its round. It only grows, and is sent when it changes and
 * at every beat. A card echoes the first message that a slot's owner sends it. It is ready for a
 * message that a quorum echoes, or that t + 1 are ready for. Then, in phases 1, 2, ...:
 *
 *  1. In phase 1, to be ready is to back IN. A card backs OUT if the seat is convicted, or is
 *     vacant with no welcome joiner.
 *  2. A card backs what t + 1 back, but IN only once it is ready. What a quorum backs is valid.
 *  3. It votes once in a phase, for a valid outcome. From phase 3 on it waits a while for the vote
 *     of the coordinator, seat (phase mod n), and follows that.
 *  4. Odd phases favour IN, and even ones OUT. On a quorum of votes for one valid outcome, it backs
 *     that in the next phase, and decides it if it is the favoured one. On a quorum of mixed votes
 *     with both valid, it backs the favoured one; from phase 3 on it first waits.
 *  5. A card that decides stays in its phase while the other outcome is not valid. Any card moves
 *     on once an outcome is valid in the next phase. There are at most 65,534 phases.
 *
 * A card reports a member that is silent, that it has caught in a lie, or whose slot has nothing
 * valid long after a quorum has taken part. Reports from a quorum, in one round, convict.
 *
 * A card that has decided every slot stores a checkpoint, and goes on voting until a quorum has it.
 * A card that is out of the view has no slot for messages, but follows the rounds and votes. So the
 * group recovers even if a bad network has had every member removed.
 *
 * WHY IT IS SAFE, under any schedule and any clock. A card that only loses power is not faulty.
 *
 *  - A card never contradicts itself: its row commits before the answer that sends it leaves, and
 *    its round never goes back. A cut loses only tallies, which the next frames fill again.
 *  - Correct cards are ready for at most one message in a slot: the first to be ready for one saw a
 *    quorum echo it, and two quorums share a correct card, which echoes once.
 *  - Nothing is forged: a correct card echoes only what the owner sent under their own key, and the
 *    tag covers the sender, the round and the slot's place.
 *  - No two decide differently. Say a card decides v in phase p. Any quorum of votes in p has a
 *    correct one for v, and v is favoured, so no correct card is the first to back the other
 *    outcome in p + 1. That is then never valid after p, and so never decided.
 *  - IN has its message, and OUT its cause: a valid outcome goes back to a correct card that backed
 *    it in phase 1. A traitor cannot convict, since a quorum of reports has t + 1 correct ones.
 *  - All have the same checkpoints: each follows from the last and the round's decisions, or was
 *    sent by a correct card. They are compared by 128 bits of their hash.
 *  - A member misses no message: no round finishes without its slot, unless that removes it. So it
 *    is at most one checkpoint behind, and that holds the round's messages.
 *
 * WHY IT MAKES PROGRESS, if n - t correct cards reach each other within about ten ticks.
 *
 *  - If a correct card sees a quorum ready, t + 1 correct ones are, and then all. Otherwise all
 *    report the slot, convict it and back OUT. Either way an outcome turns valid everywhere.
 *  - What is valid at one correct card soon is at all, so they start a phase's timer together.
 *    Under a correct coordinator they all vote alike, and decide within two more phases.
 *  - A card leaves a round only when t + 1 correct cards have its checkpoint, and those keep it
 *    through the next round. So whoever is behind can get t + 1 copies, if need be in a pause.
 *  - A card counts the backers of just one rival message for each slot, and of one checkpoint. The
 *    seats take turns at replacing that, so a traitor cannot hold the place.
 *  - A member cannot wait for turns, or it would be removed. It lacks only the next checkpoint,
 *    which each seat may put up once, and t traitors cannot displace t + 1 true copies. Turns apply
 *    once t + 1 seats are further on, which shows that the card is out.
 *
 * WHERE IT DIFFERS FROM THE PAPER
 *
 *  - The card is slow and small, so each pair of cards has a MAC in place of signatures. That
 *    proves nothing to a third card, so only a quorum of reports convicts.
 *  - Membership is one agreement for each slot, which settles the old view's last messages too.
 *  - Quorums keep the founding n and t, and a removed card still votes. Safety then does not depend
 *    on views, and wrong removals cannot stop the group.
 *  - Sequence numbers belong to seats, and t + 1 copies of a checkpoint tell a joiner the state.
 *  - Null messages are sent only in a round that has a reason, since each round writes to flash.
 *  - The services and the events are fixed, to fit 512 bytes of statics.
 *
 * The parts are one unit of translation, since a function that is not static would be exported.
 * A service uses the framework above it, and never another service. */
#include <assert.h>
#include <camille_cobfit.h>
#include <string.h>

CAMILLE_AID(0xF0, 'C', 'O', 'B', 'F', 'I', 'T');
CAMILLE_SMALL_CODE;

/* The framework */
#include "crypto.c"
#include "seats.c"
#include "data.c"
#include "events.c"
#include "network.c"
#include "detector.c"

/* The services */
#include "heartbeat.c"
#include "gossip.c"
#include "multicast.c"
#include "membership.c"
#include "ordering.c"
#include "transfer.c"

/* What puts them together, and the ways in */
#include "constructor.c"
#include "bindings.c"
