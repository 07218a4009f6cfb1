import { OPERATOR_MERCHANT } from '../../domain/enums.ts';
import { NO_POLLING, useApiQuery } from '../state/api.ts';
import { buildHref } from '../state/navigation.ts';
import { isAllMerchantsScope } from '../state/session.ts';
import { getText } from '../text/index.ts';
import { DescriptionItem } from '../ui/layout.tsx';
import { type Column, TruncatedText } from '../ui/table.tsx';

export function MerchantLink({ id }: { id: string }) {
  // The rows of one merchant share this query.
  const request = { params: { id }, merchant: undefined };
  const name = useApiQuery('GET /v1/merchants/{id}', request, { ...NO_POLLING, enabled: id !== OPERATOR_MERCHANT }).data
    ?.name;
  return <TruncatedText text={name ?? id} href={buildHref('/endpoints', { merchant: id })} />;
}

/** Returns the merchant column if the operator has selected no merchant, and false otherwise. */
export const getMerchantColumn = (): Column<{ merchant_id: string }> | false =>
  isAllMerchantsScope.value && {
    header: getText().common.merchant,
    renderCell: ({ merchant_id }: { merchant_id: string }) => <MerchantLink id={merchant_id} />,
  };

export function MerchantItem({ id }: { id: string }) {
  return (
    <DescriptionItem label={getText().common.merchant}>
      {isAllMerchantsScope.value && <MerchantLink id={id} />}
    </DescriptionItem>
  );
}
