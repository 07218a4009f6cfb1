import { selectHead } from '../domain/delivery-ordering.ts';
import { type Chain, findHeadCandidates } from '../store/chains.ts';
import type { DeliveryBatch } from './delivery-batch.ts';

const formatChainId = ({ endpointId, orderingKey }: Chain): string => `${endpointId} ${orderingKey}`;

/** The chains of ordered endpoints whose head a batch has to select again. */
export class ChangedChains {
  readonly #chains = new Map<string, Chain>();

  add(chain: Chain): void {
    this.#chains.set(formatChainId(chain), chain);
  }

  /** Unblocks the head of each chain, and blocks the other members. It loads at most two of each chain. */
  async updateHeads(batch: DeliveryBatch): Promise<void> {
    const chains = [...this.#chains.values()];
    if (chains.length === 0) return;
    const excludedIds = batch
      .listChanges()
      .flatMap(({ deliveryId, storedState }) => (storedState.delivery?.ordering_key == null ? [] : deliveryId));
    await batch.load({ deliveryIds: await findHeadCandidates(batch.context.transaction, chains, excludedIds) });
    const membersByChain = Map.groupBy(batch.listChanges(), ({ endpointId, state: { delivery } }) =>
      delivery?.ordering_key == null ? null : formatChainId({ endpointId, orderingKey: delivery.ordering_key }),
    );
    for (const chain of chains) {
      const members = membersByChain.get(formatChainId(chain)) ?? [];
      const headId = selectHead(members, batch.now);
      for (const { deliveryId } of members) {
        batch.apply(deliveryId, { type: deliveryId === headId ? 'unblock' : 'block' });
      }
    }
  }
}
