// Other people's changes. Each write names the version that it replaces, so the model knows what it met.
import { execFile } from 'node:child_process';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Manifest } from '../../../src/sandbox/kubernetes/admin.ts';
import { hasStatus } from '../../../src/sandbox/kubernetes/http.ts';
import { isolatedEnv } from '../../../src/sandbox/process/server.ts';
import { type Bounds, createWorkload, GIT, hpaOf, manifestOf, randomBounds, type Workload } from '../fleet.ts';
import type { Random } from '../random.ts';
import type { Fault, Scene } from '../scene.ts';
import { hpaKey, type Version, versionOf } from '../witness.ts';

const any = () => true;
const hasHpa = ({ bounds }: Workload) => bounds !== undefined;

export const EDIT_FAULTS: Record<string, Fault> = {
  'workload deployed': onHeld(any, async (scene, workload, random) => {
    workload.image++;
    if (!hasHpa(workload) && (!workload.replicas || random.chance(0.6))) workload.replicas = random.int(1, 8);
    await deploy(scene, manifestOf(workload), { replicas: workload.replicas });
    return true;
  }),

  'workload scaled': onHeld(any, async (scene, workload, random) => {
    const [manifest, wanted] = [manifestOf(workload), random.int(1, 8)];
    await replacing(scene, manifest, async (version) => {
      const replicas = wanted === version.size.replicas ? wanted + 1 : wanted;
      const patch = { metadata: { resourceVersion: version.resourceVersion }, spec: { replicas } };
      await scene.stage.admin.patch(manifest, patch, { fieldManager: 'kubectl', subresource: 'scale' });
      scene.model.wrote('scale', version, { replicas });
      scene.note(`${version.key}: scaled to ${replicas} over version ${version.resourceVersion}`);
    });
    return true;
  }),

  'workload rolled back': onHeld(({ kind }) => kind === 'Deployment', rollBack),

  'workload deleted and re-created': onHeld(any, (scene, workload, random) =>
    recreate(scene, manifestOf(workload), random, () => createWorkload(scene.stage.admin, workload)),
  ),

  'HPA deployed': onHeld(hasHpa, async (scene, workload, random) => {
    workload.bounds = randomBounds(random);
    await deploy(scene, hpaOf(workload), workload.bounds);
    return true;
  }),

  'HPA deleted and re-created': onHeld(hasHpa, (scene, workload, random) =>
    recreate(scene, hpaOf(workload), random, () => scene.stage.admin.apply(hpaOf(workload), GIT)),
  ),

  'HPA deleted': onHeld(
    (workload, { model }) => hasHpa(workload) && !model.edited.has(workload.name),
    ({ stage: { admin }, cluster, model, witness }, workload) =>
      cluster.use(async () => {
        await admin.delete(hpaOf(workload));
        const live = versionOf(await admin.get(manifestOf(workload)));
        model.lostHpa(live, witness.latest.get(hpaKey(workload.name))!.size as Bounds);
        return true;
      }),
  ),
};

export const SELF_HEAL_FAULTS: Record<string, Fault> = {
  'size re-applied in a loop': onHeld(
    ({ name, replicas, bounds }, { witness }) =>
      replicas !== 0 && hasDrifted(witness.latest.get(bounds ? hpaKey(name) : name)!, bounds ?? { replicas }),
    async (scene, workload) => {
      const { name, replicas, bounds } = workload;
      const [manifest, size] = bounds ? [hpaOf(workload), bounds] : [manifestOf(workload), { replicas }];
      let hasHealed = false;
      for (const end = Math.min(Date.now() + 4000, scene.stormEnds); Date.now() < end; await delay(200)) {
        if (!hasDrifted(scene.witness.latest.get(bounds ? hpaKey(name) : name)!, size)) continue;
        await deploy(scene, manifest, size);
        hasHealed = true;
      }
      return hasHealed;
    },
  ),
};

const beingEdited = new Set<Workload>();

/** A change to an object that kubetide does not hold would be no fault. */
function onHeld(
  suits: (workload: Workload, scene: Scene) => boolean,
  edit: (scene: Scene, workload: Workload, random: Random) => Promise<boolean>,
): Fault {
  return async (scene, random) => {
    const { fleet, model, witness, note } = scene;
    const free = fleet.filter((it) => !beingEdited.has(it) && !model.isOrphan(it.name));
    const held = free.filter((it) => witness.latest.get(it.name)!.label !== undefined && suits(it, scene));
    // Changes that follow each other on one object are the hard case.
    const again = held.filter(({ name }) => model.edited.has(name));
    const workload: Workload | undefined = random.pick(random.chance(0.4) && again.length > 0 ? again : held);
    if (workload === undefined) return false;
    note(`${workload.name}: is edited`);
    model.edited.add(workload.name);
    beingEdited.add(workload);
    return edit(scene, workload, random).finally(() => beingEdited.delete(workload));
  };
}

function hasDrifted({ size }: Version, wanted: Version['size']) {
  return size.replicas !== wanted.replicas || size.min !== wanted.min || size.max !== wanted.max;
}

function deploy(scene: Scene, manifest: Manifest, size: Version['size']) {
  return replacing(scene, manifest, async (version) => {
    const { key, resourceVersion } = version;
    await scene.stage.admin.apply({ ...manifest, metadata: { ...manifest.metadata, resourceVersion } }, GIT);
    scene.model.wrote('deploy', version, size);
    scene.note(`${key}: deployed ${JSON.stringify(size)} over version ${resourceVersion}`);
  });
}

function replacing({ stage, cluster }: Scene, manifest: Manifest, write: (version: Version) => Promise<void>) {
  return cluster.use(async () => {
    for (;;) {
      try {
        return await write(versionOf(await stage.admin.get(manifest)));
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
      }
    }
  });
}

async function recreate(scene: Scene, manifest: Manifest, random: Random, create: () => Promise<unknown>) {
  await scene.cluster.use(() => scene.stage.admin.delete(manifest));
  await delay(random.pick([0, 0, 300, 1500]));
  scene.model.created(versionOf(await scene.cluster.use(create)));
  return true;
}

/** With the real kubectl, which replaces the annotations by those of an earlier ReplicaSet. */
async function rollBack(scene: Scene, workload: Workload) {
  const { sandbox, folder, admin } = scene.stage;
  const { namespace, name } = workload;
  const env = { ...isolatedEnv(folder), ...sandbox.env };
  const undo = () =>
    scene.cluster
      .use(() => promisify(execFile)(sandbox.kubectl, ['rollout', 'undo', '-n', namespace, `deploy/${name}`], { env }))
      .then(
        ({ stdout }) => stdout.includes('rolled back'),
        () => false,
      );
  const annotations = { image: String(++workload.image) };
  await scene.cluster.use(() =>
    admin.patch(manifestOf(workload), { spec: { template: { metadata: { annotations } } } }),
  );
  // The controller has to make the new revision first.
  await delay(300);
  const isDone = await undo();
  if (isDone) scene.note(`${name}: rolled back`);
  return isDone;
}
