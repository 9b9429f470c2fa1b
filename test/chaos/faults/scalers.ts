// Other people's changes to HPAs and ScaledObjects.
import { setTimeout as delay } from 'node:timers/promises';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { TRIGGER } from '../../support/keda.ts';
import {
  type Bounds,
  GIT,
  manifestOf,
  randomBounds,
  randomTrigger,
  type Scaler,
  scalerKey,
  scalerOf,
  type Workload,
} from '../fleet.ts';
import type { Departure } from '../model/scalers.ts';
import type { Random } from '../random.ts';
import { type Fault, isUntouched, reserveForLastEdit, type Scene } from '../scene.ts';
import { resizesWithUniqueMax } from '../users/changes.ts';
import { type Version, versionOf } from '../witness.ts';
import { deleteAndWait, deploy, inCluster, isHeld, onHeld, onUntouched, replacing } from './editing.ts';
import { recreate } from './edits.ts';

/** Above the maximum of every resize. */
const EDITED_MAX = 900;

const hasScaler = ({ scaler }: Workload) => scaler !== undefined;
const isHeldUnder = (type?: Scaler['type']) => (it: Workload, scene: Scene) =>
  it.scaler !== undefined && it.scaler.type === (type ?? it.scaler.type) && isHeld(it, scene);
const isHeldAndPlain = (it: Workload, scene: Scene) =>
  it.replicas !== undefined && isHeld(it, scene) && scene.model.baselineOf(it.name).replicas !== 0;

export const SCALER_FAULTS: Record<string, Fault> = {
  deployed: onHeld(hasScaler, async (scene, workload, random) => {
    const bounds = randomBounds(random, workload.scaler);
    Object.assign(workload.scaler!, bounds);
    await deploy(scene, workload, scalerOf(workload), bounds);
    return true;
  }),

  'one bound edited by hand': onHeld(hasScaler, async (scene, workload, random) => {
    const { min, max } = randomBounds(random, workload.scaler);
    const isMin = random.chance(0.5);
    const choose = ({ size }: Version) =>
      isMin ? { min: Math.min(min, size.max!) } : { max: Math.max(max, size.min!) };
    await editBound(scene, workload, choose);
    return true;
  }),

  're-created': onHeld(hasScaler, (scene, workload, random) =>
    recreate(scene, workload, scalerOf(workload), random, (admin) => admin.apply(scalerOf(workload), GIT)),
  ),

  /** It changes no size, so it may befall any workload. */
  async 'trigger failed or recovered'(scene, random) {
    const { fleet, spoilt, witness } = scene;
    const suits = (it: Workload) => it.scaler?.type === 'keda' && !spoilt.has(it) && isHeld(it, scene);
    const workload: Workload | undefined = random.pick(fleet.filter(suits));
    if (workload === undefined) return false;
    const scaler = workload.scaler!;
    const trigger = randomTrigger(random, scaler);
    if (trigger === scaler.trigger || witness.latest.get(scalerKey(workload.name, 'keda'))!.isGone) return false;
    scaler.trigger = trigger;
    scene.journal.note(`${workload.name}: its trigger is ${trigger}`);
    const patch = { metadata: { annotations: { [TRIGGER]: trigger } } };
    return inCluster(scene, workload, (admin) => admin.patch(scalerOf(workload), patch)).then(
      () => true,
      // It is being re-created.
      () => false,
    );
  },
};

export const LAST_SCALER_FAULTS: Record<string, Fault> = {
  deleted: onUntouched(isHeldUnder(), async (scene, workload) => {
    await remove(scene, workload, workload.scaler!, ownBounds(scene, workload));
    return true;
  }),

  retargeted: onUntouched(isHeldUnder(), (scene, workload, random) =>
    retarget(scene, workload, workload.scaler!, ownBounds(scene, workload), random),
  ),

  'ScaledObject replaced by an HPA': onUntouched(isHeldUnder('keda'), async (scene, workload) => {
    scene.spoilt.add(workload);
    scene.journal.note(`${workload.name}: its ScaledObject is replaced by an HPA`);
    await inCluster(scene, workload, (admin) => deleteAndWait(admin, scalerOf(workload)));
    await add(scene, workload, { ...workload.scaler!, type: 'hpa' });
    return true;
  }),

  'added, and deleted or retargeted': onUntouched(isHeldAndPlain, async (scene, workload, random) => {
    // Its own bounds leave every size as it is.
    const scaler: Scaler = { type: random.pick(['hpa', 'keda'] as const), min: 1, max: 20, trigger: 'failing' };
    const baseline = scene.model.baselineOf(workload.name).replicas!;
    const visit = { baseline, from: (await add(scene, workload, scaler)).resourceVersion };
    await delay(random.int(200, 3000));
    const isRetargeted = random.chance(0.4) && (await retarget(scene, workload, scaler, { visit }, random));
    if (!isRetargeted) await remove(scene, workload, scaler, { visit });
    return true;
  }),

  "a resize's bound edited by hand": onUntouched(
    (workload, scene) =>
      resizeShownOn(scene.witness.latest.get(scene.model.scalerOf(workload.name)!), scene, workload) !== undefined,
    async (scene, workload) => {
      const { before, after } = await editBound(scene, workload, () => ({ max: EDITED_MAX }));
      const resize = resizeShownOn(before, scene, workload);
      if (resize !== undefined) scene.model.endedResize(workload.name, after, resize);
      return true;
    },
  ),
};

function resizeShownOn(scaler: Version | undefined, { model }: Scene, workload: Workload) {
  return resizesWithUniqueMax(model.owners, workload).find(
    ({ requests }) => requests[0]!.ask.resize!.max === scaler?.size.max,
  );
}

function ownBounds({ model }: Scene, { name }: Workload) {
  return { own: model.baselineOf(model.scalerOf(name)!) as Bounds };
}

/** As `kubectl patch` does. */
function editBound(scene: Scene, workload: Workload, choose: (version: Version) => Partial<Bounds>) {
  const manifest = scalerOf(workload);
  return replacing(scene, workload, manifest, async (admin, before, metadata) => {
    const size = choose(before);
    const suffix = workload.scaler!.type === 'keda' ? 'ReplicaCount' : 'Replicas';
    const spec = { [`min${suffix}`]: size.min, [`max${suffix}`]: size.max };
    const after = versionOf(await admin.patch(manifest, { metadata, spec }, { fieldManager: 'kubectl-patch' }));
    scene.model.wrote('deploy', before, size);
    scene.journal.note(`${before.key}: edited to ${JSON.stringify(size)} over version ${before.resourceVersion}`);
    return { before, after };
  });
}

async function add(scene: Scene, workload: Workload, scaler: Scaler) {
  scene.spoilt.add(workload);
  scene.model.gainedScaler(workload.name, scalerKey(workload.name, scaler.type));
  const version = versionOf(await inCluster(scene, workload, (admin) => admin.apply(scalerOf(workload, scaler), GIT)));
  scene.model.created(version);
  return version;
}

type Past = Pick<Departure, 'own' | 'visit'>;

async function remove(scene: Scene, workload: Workload, scaler: Scaler, past: Past) {
  const manifest = scalerOf(workload, scaler);
  scene.spoilt.add(workload);
  await replacing(scene, workload, manifest, async (admin, version, preconditions) => {
    const left = versionOf(await admin.get(manifestOf(workload)));
    await admin.request('DELETE', await admin.pathOf(manifest), { preconditions });
    await waitUntil('a scaler was gone', async () => (await admin.tryGet(manifest)) === undefined);
    scene.model.lostScaler({ ...past, scaler: version, workload: left });
    scene.journal.note(`${version.key}: deleted at version ${version.resourceVersion}`);
  });
}

/** To a plain workload of the same namespace, which keeps it for the rest of the round. */
async function retarget(scene: Scene, workload: Workload, scaler: Scaler, past: Past, random: Random) {
  const { fleet, model, spoilt } = scene;
  const suits = (it: Workload) =>
    it.cluster === workload.cluster &&
    it.namespace === workload.namespace &&
    it.replicas !== undefined &&
    isUntouched(scene, it) &&
    model.baselineOf(it.name).replicas !== 0;
  const heir: Workload | undefined = random.pick(fleet.filter(suits));
  if (heir === undefined) return false;
  reserveForLastEdit(scene, heir);
  spoilt.add(workload).add(heir);
  model.gainedScaler(heir.name, scalerKey(workload.name, scaler.type));

  const manifest = scalerOf(workload, scaler);
  await replacing(scene, workload, manifest, async (admin, version, metadata) => {
    const left = versionOf(await admin.get(manifestOf(workload)));
    await admin.patch(
      manifest,
      { metadata, spec: { scaleTargetRef: scalerOf(heir, scaler).spec.scaleTargetRef } },
      { fieldManager: 'kubectl-patch' },
    );
    model.lostScaler({ ...past, scaler: version, workload: left });
    scene.journal.note(`${version.key}: retargeted to ${heir.name} over version ${version.resourceVersion}`);
  });
  return true;
}
