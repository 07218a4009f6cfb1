import { useState } from 'preact/hooks';
import type { Event } from '../../../client/index.ts';
import { buildHref } from '../../state/navigation.ts';
import { getText } from '../../text/index.ts';
import { CodeBlock } from '../../ui/code-block.tsx';
import { CopyableId, CopyButton } from '../../ui/copy.tsx';
import { JsonView } from '../../ui/json.tsx';
import { Card, DescriptionItem } from '../../ui/layout.tsx';
import { SegmentedControl } from '../../ui/segmented-control.tsx';

export function RequestBody({ body }: { body: string }) {
  const text = getText().events;
  const [isRaw, setIsRaw] = useState(false);
  const actions = (
    <>
      <SegmentedControl
        value={isRaw}
        onChange={setIsRaw}
        options={[
          [false, text.formatted],
          [true, text.raw],
        ]}
      />
      <CopyButton value={body} accessibleName={text.body} />
    </>
  );
  return (
    <Card title={text.body} actions={actions}>
      {isRaw ? <CodeBlock>{body}</CodeBlock> : <JsonView source={body} />}
    </Card>
  );
}

/** Renders the order id and the payment id, each linked to the delivery list filtered by it. */
export function PaymentItems({ resource }: { resource: Pick<Event, 'merchant_order_id' | 'payment_id'> }) {
  return (['merchant_order_id', 'payment_id'] as const).map((name) => {
    const value = resource[name];
    return (
      <DescriptionItem key={name} label={getText().fields[name]}>
        {value && <CopyableId value={value} href={buildHref('/deliveries', { [name]: value })} />}
      </DescriptionItem>
    );
  });
}
