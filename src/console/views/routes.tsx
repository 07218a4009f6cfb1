import type { ComponentType } from 'preact';
import { isOperator } from '../state/session.ts';
import { getText } from '../text/index.ts';
import { NotFound } from '../ui/feedback.tsx';
import { Activity } from './activity.tsx';
import { DeliveryDetail } from './deliveries/detail.tsx';
import { Deliveries } from './deliveries/list.tsx';
import { EndpointDetail } from './endpoints/detail.tsx';
import { EditEndpoint, NewEndpoint } from './endpoints/editor.tsx';
import { Endpoints } from './endpoints/list.tsx';
import { Catalogue } from './events/catalogue.tsx';
import { EventDetail } from './events/detail.tsx';
import { Events } from './events/list.tsx';
import { MerchantDetail } from './operator/merchant.tsx';
import { Merchants } from './operator/merchants.tsx';
import { OperatorKeys } from './operator/operator-keys.tsx';
import { Overview } from './operator/overview.tsx';
import { Recoveries } from './recoveries/list.tsx';
import { VerificationGuide } from './verification-guide.tsx';

type Views = Record<string, ComponentType<{ id: string }>>;

const VIEWS: Views = {
  '/endpoints': Endpoints,
  '/endpoints/new': NewEndpoint,
  '/endpoints/:id': EndpointDetail,
  '/endpoints/:id/edit': EditEndpoint,
  '/deliveries': Deliveries,
  '/deliveries/:id': DeliveryDetail,
  '/events': Events,
  '/events/:id': EventDetail,
  '/recoveries': Recoveries,
  '/verify': VerificationGuide,
  '/event-types': Catalogue,
  '/activity': Activity,
};

const OPERATOR_VIEWS: Views = {
  '/overview': Overview,
  '/operator-keys': OperatorKeys,
  '/merchants': Merchants,
  '/merchants/:id': MerchantDetail,
};

export function View({ path }: { path: string }) {
  for (const [pattern, Component] of Object.entries({ ...VIEWS, ...(isOperator.value && OPERATOR_VIEWS) })) {
    const match = path.match(`^${pattern.replace(':id', '([\\w-]+)')}$`);
    if (match) return <Component id={match[1] ?? ''} />;
  }
  return <NotFound hint={getText().shell.pageNotFound} />;
}
