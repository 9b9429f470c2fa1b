// Other people's changes to workloads.
import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Admin, Manifest } from '../../../src/sandbox/kubernetes/admin.ts';
import { isolatedEnv } from '../../../src/sandbox/process/server.ts';
import { createWorkload, hasPods, hasSize, manifestOf, READY, scalerOf, type Workload } from '../fleet.ts';
import { asksForZero } from '../model/holds.ts';
import { isWoken } from '../model/model.ts';
import type { Random } from '../random.ts';
import { type Fault, isUntouched, type Scene } from '../scene.ts';
import { type Version, versionOf } from '../witness.ts';
import { deleteAndWait, deploy, inCluster, onHeld, onUntouched, replacing } from './editing.ts';

const any = () => true;

export const EDIT_FAULTS: Record<string, Fault> = {
  deployed: onHeld(any, async (scene, workload, random) => {
    if (random.chance(0.3)) workload.image++;
    if (workload.suspend !== undefined) workload.suspend = random.chance(0.3);
    if (workload.replicas === 0 || (workload.replicas && random.chance(0.6))) workload.replicas = random.int(1, 5);
    if (workload.suspend) scene.model.mayBeParked(workload.name);
    await deploy(scene, workload, manifestOf(workload), sizeInGit(workload));
    return true;
  }),

  scaled: onHeld(hasSize, (scene, workload, random) => {
    const wanted = random.int(1, 5);
    return scale(scene, workload, ({ size }) => (wanted === size.replicas ? wanted + 1 : wanted));
  }),

  'rolled back': onHeld(({ kind }) => kind === 'Deployment', rollBack),

  're-created': onHeld(any, (scene, workload, random) =>
    recreate(scene, workload, manifestOf(workload), random, (admin) => createWorkload(admin, workload)),
  ),
};

export const LAST_EDIT_FAULTS: Record<string, Fault> = {
  'scaled to zero while kept awake': onUntouched(
    ({ name, kind }, { witness }) => hasSize({ kind }) && isWoken(witness.latest.get(name)!),
    (scene, workload) => {
      scene.model.stoppedByHand.add(workload.name);
      return scale(scene, workload, (version) => (isWoken(version) ? 0 : undefined));
    },
  ),

  'woken by hand and scaled to zero again': onUntouched(
    ({ name, replicas }, { witness }) => replicas !== 0 && witness.latest.get(name)!.size.replicas === 0,
    async (scene, workload, random) => {
      if (!(await scale(scene, workload, ({ size }) => (size.replicas === 0 ? 2 : undefined)))) return false;
      await delay(random.int(300, 1500));
      scene.model.stoppedByHand.add(workload.name);
      return scale(scene, workload, (version) => (isWoken(version) ? 0 : undefined));
    },
  ),

  /** On a workload that serves, and that some hold wants asleep now or soon. It changes no size. */
  async 'given a rollout that stalls'(scene, random) {
    const { fleet, model, witness, reserved, spoilt } = scene;
    const isWantedAsleep = ({ name }: Workload) =>
      model.owners.some(({ current }) =>
        current.some((it) => asksForZero(it) && it.names.includes(name) && it.until > Date.now()),
      );
    const suits = (it: Workload) => hasPods(it) && isUntouched(scene, it) && isServing(witness.latest.get(it.name)!);
    const workload: Workload | undefined = random.pick(fleet.filter((it) => suits(it) && isWantedAsleep(it)));
    if (workload === undefined) return false;
    reserved.add(workload);
    spoilt.add(workload);
    return replacing(scene, workload, manifestOf(workload), async (admin, version, metadata) => {
      if (!isServing(version)) return false;
      await admin.patch(manifestOf(workload), { metadata, ...withReadiness('never') });
      model.stalledRollouts.add(workload.name);
      scene.journal.note(
        `${workload.name}: got a revision that is never Ready over version ${version.resourceVersion}`,
      );
      return true;
    });
  },

  async 'stalled rollout mended'(scene, random) {
    const { fleet, model } = scene;
    const workload: Workload | undefined = random.pick(fleet.filter(({ name }) => model.stalledRollouts.has(name)));
    if (workload === undefined || random.chance(0.5)) return false;
    model.stalledRollouts.delete(workload.name);
    await inCluster(scene, workload, (admin) => admin.patch(manifestOf(workload), withReadiness('1ms')));
    scene.journal.note(`${workload.name}: got a revision that works`);
    return true;
  },
};

export const SELF_HEAL_FAULTS: Record<string, Fault> = {
  're-applied in a loop': onHeld(
    (workload, scene) => workload.replicas !== 0 && !workload.suspend && hasDrifted(scene, workload),
    async (scene, workload) => {
      const manifest = workload.scaler ? scalerOf(workload) : manifestOf(workload);
      let hasHealed = false;
      for (const end = Math.min(Date.now() + 3000, scene.stormEnds); Date.now() < end; await delay(200)) {
        if (!hasDrifted(scene, workload)) continue;
        await deploy(scene, workload, manifest, boundsOrSizeInGit(workload));
        hasHealed = true;
      }
      return hasHealed;
    },
  ),
};

const sizeInGit = ({ replicas, suspend }: Workload) =>
  suspend === undefined ? { replicas } : { suspend: Number(suspend) };
const boundsOrSizeInGit = (it: Workload) => (it.scaler ? { min: it.scaler.min, max: it.scaler.max } : sizeInGit(it));
const withReadiness = (ready: string) => ({ spec: { template: { metadata: { annotations: { [READY]: ready } } } } });
const isServing = ({ size, pods }: Version) => size.replicas! > 0 && pods!.isRolledOut && pods!.ready === size.replicas;

function hasDrifted({ witness, model }: Scene, workload: Workload) {
  const { size } = witness.latest.get(model.scalerOf(workload.name) ?? workload.name)!;
  return Object.entries(boundsOrSizeInGit(workload)).some(([field, value]) => size[field] !== value);
}

/** As `kubectl scale` does, unless `choose` finds no size for the version that it meets. */
function scale(scene: Scene, workload: Workload, choose: (version: Version) => number | undefined) {
  return replacing(scene, workload, manifestOf(workload), async (admin, version, metadata) => {
    const replicas = choose(version);
    if (replicas === undefined) return false;
    await admin.patch(
      manifestOf(workload),
      { metadata, spec: { replicas } },
      { fieldManager: 'kubectl', subresource: 'scale' },
    );
    scene.model.wrote('scale', version, { replicas });
    scene.journal.note(`${version.key}: scaled to ${replicas} over version ${version.resourceVersion}`);
    return true;
  });
}

export async function recreate(
  scene: Scene,
  workload: Workload,
  manifest: Manifest,
  random: Random,
  create: (admin: Admin) => Promise<unknown>,
) {
  scene.journal.note(`${workload.name}: its ${manifest.kind} is deleted, and made again`);
  await inCluster(scene, workload, (admin) => deleteAndWait(admin, manifest));
  await delay(random.pick([0, 0, 300, 1500]));
  scene.model.created(versionOf(await inCluster(scene, workload, create)));
  return true;
}

/** With the real kubectl, which replaces the annotations by those of an earlier ReplicaSet. */
async function rollBack(scene: Scene, workload: Workload) {
  const { kubectl, folder } = scene.stage;
  const { cluster, namespace, name } = workload;
  const annotations = { image: String(++workload.image) };
  await inCluster(scene, workload, (admin) =>
    admin.patch(manifestOf(workload), { spec: { template: { metadata: { annotations } } } }),
  );
  // The controller has to make the new revision first.
  await delay(300);
  const args = ['rollout', 'undo', '--context', cluster, '-n', namespace, `deploy/${name}`];
  const env = { ...isolatedEnv(folder), ...scene.stage.env };
  const isDone = await inCluster(scene, workload, () => promisify(execFile)(kubectl, args, { env })).then(
    ({ stdout }) => stdout.includes('rolled back'),
    () => false,
  );
  if (isDone) scene.journal.note(`${name}: rolled back`);
  return isDone;
}
