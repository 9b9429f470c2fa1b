// How the suite edits an object. Each write names the version that it replaces, so the model knows what it met.
import type { Admin, Manifest } from '../../../src/sandbox/kubernetes/admin.ts';
import { hasStatus } from '../../../src/sandbox/kubernetes/http.ts';
import { waitUntil } from '../../../src/sandbox/process/wait.ts';
import { GIT, type Workload } from '../fleet.ts';
import type { Random } from '../random.ts';
import { type Fault, isUntouched, reserveForLastEdit, type Scene } from '../scene.ts';
import { type Version, versionOf } from '../witness.ts';

type Suits = (workload: Workload, scene: Scene) => boolean;
type Edit = (scene: Scene, workload: Workload, random: Random) => Promise<boolean>;

export const isHeld: Suits = ({ name }, { witness }) => witness.latest.get(name)!.label !== undefined;

/** A change to an object that kubetide does not hold would be no fault. */
export function onHeld(suits: Suits, edit: Edit): Fault {
  return async (scene, random) => {
    const { fleet, model, reserved } = scene;
    const held = fleet.filter((it) => !reserved.has(it) && isHeld(it, scene) && suits(it, scene));
    // Changes that follow each other on one object are the hard case.
    const again = held.filter(({ name }) => model.edited.has(name));
    const workload: Workload | undefined = random.pick(random.chance(0.8) && again.length > 0 ? again : held);
    if (workload === undefined) return false;
    model.edited.add(workload.name);
    reserved.add(workload);
    return edit(scene, workload, random).finally(() => reserved.delete(workload));
  };
}

/** For an edit whose outcome is certain only if it is the workload's only one in the round. */
export function onUntouched(suits: Suits, edit: Edit): Fault {
  return async (scene, random) => {
    const workload: Workload | undefined = random.pick(
      scene.fleet.filter((it) => isUntouched(scene, it) && suits(it, scene)),
    );
    if (workload === undefined) return false;
    reserveForLastEdit(scene, workload);
    return edit(scene, workload, random);
  };
}

export function inCluster<T>({ stage }: Scene, workload: Workload, work: (admin: Admin) => Promise<T>) {
  const { admin, gate } = stage.clusterOf(workload);
  return gate.use(() => work(admin));
}

/** Reads the object and calls `write`, again and again while that fails because the object has changed. */
export function replacing<T>(
  scene: Scene,
  workload: Workload,
  manifest: Manifest,
  write: (admin: Admin, version: Version, metadata: { resourceVersion: string }) => Promise<T>,
) {
  return inCluster(scene, workload, async (admin) => {
    for (;;) {
      try {
        const version = versionOf(await admin.get(manifest));
        return await write(admin, version, { resourceVersion: String(version.resourceVersion) });
      } catch (error) {
        if (!hasStatus(error, 409)) throw error;
      }
    }
  });
}

export function deploy(scene: Scene, workload: Workload, manifest: Manifest, size: Version['size']) {
  return replacing(scene, workload, manifest, async (admin, version, metadata) => {
    await admin.apply({ ...manifest, metadata: { ...manifest.metadata, ...metadata } }, GIT);
    scene.model.wrote('deploy', version, size);
    scene.journal.note(`${version.key}: deployed ${JSON.stringify(size)} over version ${version.resourceVersion}`);
  });
}

/** A ScaledObject lingers until KEDA has let go of it. */
export async function deleteAndWait(admin: Admin, manifest: Manifest) {
  await admin.delete(manifest);
  await waitUntil(`a ${manifest.kind} was gone`, async () => (await admin.tryGet(manifest)) === undefined);
  if (manifest.kind !== 'StatefulSet') return;
  // Its pods have the names that the next one needs, and the garbage collector may be minutes behind after a restart.
  for (const pod of await listPods(admin, manifest.metadata)) await admin.delete(pod);
}

export const listPods = (admin: Admin, { namespace, name }: Manifest['metadata']) =>
  admin.list({ apiVersion: 'v1', kind: 'Pod', metadata: { namespace } }, { labelSelector: `app=${name}` });
