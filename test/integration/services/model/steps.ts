// The commands and faults of the model-based test. A step whose subject does not exist does nothing.
import { DomainError } from '../../../../src/domain/errors.ts';
import { changeEndpoint, deleteEndpoint } from '../../../../src/services/endpoints.ts';
import { eraseEvent } from '../../../../src/services/erasure.ts';
import { pauseSending, resumeSending } from '../../../../src/services/pause.ts';
import { publishEvents } from '../../../../src/services/publish.ts';
import { startRecovery } from '../../../../src/services/recovery.ts';
import { cancelDelivery, replayDelivery } from '../../../../src/services/replay.ts';
import { LEASE_MS } from './model.ts';

const STATUSES = [200, 200, 200, 500, 500, 500, 500, 500, 400, 400, 503, 200, 500, 500, 500, 410];
const ORDERING_KEYS = ['pay_1', 'pay_1', 'pay_2', undefined];
const DELAYS_MS = [1000, 1000, 11_000, 40_000, 70_000, 3600_000];

/** Returns the steps by name. Each takes two random numbers, which select its subject and its variant. */
export function createSteps(system, model, getSnapshot) {
  const { clock, temporal, merchantId, endpoints } = system;
  const pickItem = (items, index) => items[index % items.length];
  const listDeliveries = () => [...getSnapshot().deliveries.values()].sort((a, b) => a.id.localeCompare(b.id));
  const listDeliveryIds = (field, value) => listDeliveries().flatMap((row) => (row[field] === value ? row.id : []));
  const forDelivery = (step) => (index, variant) =>
    listDeliveries().length > 0 && step(pickItem(listDeliveries(), index), variant);
  const forPost = (step) => (index, variant) =>
    model.listPostsInFlight().length > 0 && step(pickItem(model.listPostsInFlight(), index), variant);
  /** Returns whether the request was accepted. */
  const sendRequest = (work) =>
    system.transact(work).then(
      () => true,
      (error) => (error instanceof DomainError ? false : Promise.reject(error)),
    );

  function addPosts(posts) {
    for (const post of posts) if (post) model.addPost(post, getSnapshot(), clock.now());
  }

  /** They start together, so they share a transaction. */
  const runActivities = async (runs, options?) =>
    addPosts(await Promise.all(runs.map((run) => system.runActivity(run, options))));

  async function setOrdered(endpoint, ordered) {
    if (await sendRequest((context) => changeEndpoint(context, merchantId, endpoint.id, { ordered }))) {
      model.orderedEndpointIds[ordered ? 'add' : 'delete'](endpoint.id);
    }
  }

  async function setPaused(isPaused) {
    await system.transact(isPaused ? pauseSending : resumeSending);
    model.setPaused(isPaused);
  }

  async function respond(post, variant) {
    const status = pickItem(STATUSES, variant);
    if (status === 410)
      model.excuseReplays(listDeliveryIds('endpoint_id', getSnapshot().deliveries.get(post.deliveryId)?.endpoint_id));
    await post.respond(status);
    Object.assign(post, { state: 'recorded', status });
  }

  const setEnabled = (endpoint, enabled) =>
    sendRequest((context) => changeEndpoint(context, merchantId, endpoint.id, { enabled }));

  return {
    async publish(_, variant) {
      const orderingKey = pickItem(ORDERING_KEYS, variant);
      const input = { merchantId, type: 'payment.paid', data: '{}', orderingKey };
      const [{ deliveries }] = await system.transact((context) => publishEvents(context, [input]));
      for (const delivery of deliveries) model.addDelivery(delivery, orderingKey);
    },
    dispatch: () => system.dispatch(),
    async dispatchDirectly() {
      addPosts(await system.dispatchDirectly());
      await system.dispatch({ includesFirstAttempts: false });
    },
    enableOrdering: () => Promise.all(endpoints.map((endpoint) => setOrdered(endpoint, true))),
    disableOrdering: (index) => setOrdered(pickItem(endpoints, index), false),
    pause: () => setPaused(true),
    resume: () => setPaused(false),
    runActivities: () => runActivities(temporal.listRunnable()),
    respond: forPost(respond),
    respondToAll: (_, variant) =>
      Promise.all(model.listPostsInFlight().map((post, index) => respond(post, variant + index))),
    respondWithSuccess: () =>
      Promise.all(model.listPostsInFlight().map((post) => respond(post, STATUSES.indexOf(200)))),
    advanceClock: (index) => clock.advance(pickItem(DELAYS_MS, index)),
    async runJobs() {
      await system.runJobs();
      // A POST in flight can leave its delivery RETRYING after this run of the jobs.
      const idsInFlight = new Set(model.listPostsInFlight().map((post) => post.deliveryId));
      for (const id of model.orphanedIds.difference(idsInFlight)) model.orphanedIds.delete(id);
    },

    replay: forDelivery(async ({ id }) => {
      if (await sendRequest((context) => replayDelivery(context, merchantId, id))) model.addReplay(id);
    }),
    replayInFlight: forPost(async ({ deliveryId }) => {
      if (await sendRequest((context) => replayDelivery(context, merchantId, deliveryId))) model.addReplay(deliveryId);
    }),
    signalReplay: forDelivery(({ id }) => {
      temporal.sendExternalReplay(id);
      model.permitExtraPost(id);
    }),
    async recover(index) {
      const { id } = pickItem(endpoints, index);
      const recoverable = listDeliveries().filter(
        (row) => row.endpoint_id === id && /FAILED|SKIPPED|RETRYING/.test(row.status),
      );
      if (
        !(await sendRequest((context) =>
          startRecovery(context, { merchant_id: merchantId, endpoint_id: id, since: 0 }),
        ))
      )
        return;
      for (const delivery of recoverable) model.addReplay(delivery.id, { isExcused: delivery.recovery_id });
      // A recovery also takes a delivery that becomes recoverable before it has completed.
      for (const deliveryId of listDeliveryIds('endpoint_id', id)) model.permitExtraPost(deliveryId);
    },
    cancel: forDelivery(({ id }) => {
      model.excuseReplays([id]);
      return sendRequest((context) => cancelDelivery(context, merchantId, id));
    }),
    erase: forDelivery(({ event_id }) => {
      model.excuseReplays(listDeliveryIds('event_id', event_id));
      return sendRequest((context) => eraseEvent(context, merchantId, event_id));
    }),
    enable: () => Promise.all(endpoints.map((endpoint) => setEnabled(endpoint, true))),
    disableOrDelete(index, variant) {
      const endpoint = pickItem(endpoints, index);
      model.excuseReplays(listDeliveryIds('endpoint_id', endpoint.id));
      return variant % 4 === 0
        ? sendRequest((context) => deleteEndpoint(context, merchantId, endpoint.id))
        : setEnabled(endpoint, false);
    },

    crashDispatcher: () => system.dispatch({ crashesAfterClaim: true }),
    loseActivityResults: () => runActivities(temporal.listRunnable(), { losesResult: true }),
    rerunActivity: forPost((post) => post.timeOutActivity()),
    /** The lease expires and another worker takes over, while this POST can still be recorded. */
    freezeWorker: forPost(async (post) => {
      post.timeOutActivity();
      clock.advance(LEASE_MS);
      await runActivities(temporal.listRunnable());
    }),
    crashWorker: forPost((post) => {
      post.timeOutActivity();
      post.state = 'crashed';
    }),
    failInfrastructure: forPost(async (post) => {
      await post.failBeforeSending();
      post.state = 'unsent';
    }),
    failRecord: forPost((post, variant) => {
      system.database.failNextTransaction(variant % 2 ? 'beforeCommit' : 'afterCommit');
      return respond(post, variant);
    }),
    terminateWorkflow: forDelivery(({ id }, variant) => {
      const byPerson = variant % 2 === 0;
      if (byPerson) model.excuseReplays([id]);
      model.orphanedIds.add(id);
      temporal.terminate(id, { byPerson });
    }),
  };
}
