// What a kind's entry says of one object.
import { ONLY_SCALE, ownValues, readFields, type SizeFields, type Slot } from '../kinds/fields.ts';
import { dig } from '../kinds/path.ts';
import { parseRecord, writesAlike, type EntryRecord } from '../kinds/record.ts';
import { isScaler, type Shape, type Values } from '../kinds/shape.ts';
import { readCautions, readHazards, readPods, readRequests, type CompiledEntry } from '../kinds/status.ts';
import { readLedger, recordIn } from './ledger-format.ts';
import { isAsleep, podsOf, type Scalable } from './scalable.ts';

export interface DescribedKind {
  /** The fields that a new hold writes. With none, `refusal` says why. */
  fields?: SizeFields;
  refusal?: string;
  /** The fields that a ledger means if it names none. It is the same object as `fields` if both are alike. */
  implied?: SizeFields;
  compiled: CompiledEntry;
  isUndescribed: boolean;
}

type Marks = Pick<Scalable, 'kind' | 'labels' | 'ledgerText'>;
type Traits = Partial<Scalable> & Pick<Scalable, 'shape' | 'values'>;

const NO_FIELDS: SizeFields = { entry: {}, shape: { paths: {} }, places: [] };

/** `needsScale`: its size is missing from the values, because only `/scale` has it. */
export function readByEntry(
  kind: DescribedKind,
  object: unknown,
  marks: Marks,
): { traits: Traits; slots: Slot[]; needsScale: boolean } {
  const { compiled, implied } = kind;
  const { fields, record: earlier, isHeld, defect } = heldFields(kind, marks);
  const wroteZero = (): boolean => readLedger({ ...marks, shape: fields.shape }).ledger?.written.replicas === 0;
  const { slots, ...read } = readFields(fields, object, wroteZero);
  const { values } = read;
  // A status counts no pods during a sleep.
  const podsEach = (isAsleep(values) ? earlier?.podsEach : undefined) ?? compiled.podsEach?.(object).value;
  const shape = podsEach === undefined || podsEach === 1 ? fields.shape : { ...fields.shape, podsEach };
  const traits: Traits = {
    shape,
    ...read,
    ...(isScaler(shape) ? scalerTraits(compiled, object) : workloadTraits(compiled, object, shape, values)),
  };
  if (defect !== undefined) traits.defect = defect;
  if (kind.isUndescribed) traits.isUndescribed = true;
  if (isHeld && fields !== kind.fields) traits.isOutdated = true;
  if (fields !== implied && fields !== NO_FIELDS) {
    traits.record = { fields: fields.entry, own: ownValues(slots, earlier?.own), podsEach };
    if (implied?.places.length && implied.shape.paths.replicas !== shape.paths.replicas) traits.scalesElsewhere = true;
  }
  return { traits, slots, needsScale: fields === ONLY_SCALE };
}

/** The fields that the object's holds were placed on, or else those that a new one would be. */
function heldFields(
  { fields, implied, refusal }: DescribedKind,
  marks: Marks,
): { fields: SizeFields; record?: EntryRecord; isHeld: boolean; defect?: string } {
  const found = recordIn(marks);
  const isHeld = found !== undefined;
  if (typeof found !== 'object') {
    const meant = found === 'implied' ? (implied ?? fields) : found === 'lost' ? (fields ?? implied) : fields;
    return { fields: meant ?? NO_FIELDS, isHeld, defect: meant ? undefined : refusal };
  }
  const parsed = parseRecord(found.record);
  if (parsed === undefined)
    return { fields: fields ?? NO_FIELDS, isHeld, defect: 'its ledger names fields that cannot be written' };
  return { ...parsed, fields: fields && writesAlike(fields, parsed.fields) ? fields : parsed.fields, isHeld };
}

function scalerTraits({ entry, paths, idles }: CompiledEntry, object: unknown): Partial<Scalable> {
  const text = (key: string): string | undefined => {
    const value = dig(object, ...(paths.target ?? []), key);
    return (typeof value === 'string' && value) || undefined;
  };
  return {
    scales: {
      apiVersion: text('apiVersion') ?? 'apps/v1',
      kind: text('kind') ?? 'Deployment',
      name: text('name') ?? '',
    },
    idles: idles?.(object).value || undefined,
    // KEDA takes any text but a spelling of false for true.
    frozenBy: entry.scaler?.frozenBy?.find((key) => {
      const value = dig(object, 'metadata', 'annotations', key);
      return typeof value === 'string' && !/^(0|f|F|false|False|FALSE)$/.test(value);
    }),
  };
}

function workloadTraits(compiled: CompiledEntry, object: unknown, shape: Shape, values: Values): Partial<Scalable> {
  const traits: Partial<Scalable> = {};
  const [hazards, cautions] = [readHazards(compiled, object), readCautions(compiled, object)];
  if (hazards !== undefined) traits.hazards = hazards;
  if (cautions !== undefined) traits.cautions = cautions;
  const ignored = compiled.ignore?.(object);
  if (ignored?.value) traits.ignored = compiled.entry.ignore?.reason;
  if (ignored?.problem) traits.ignored = `its kind's test "ignore" fails: ${ignored.problem}`;
  if (shape.role === 'schedule' || shape.role === 'budget') return traits;

  traits.pods = readPods(compiled, object, isAsleep(values), podsOf(shape, values));
  traits.requests = readRequests(compiled, object);
  const oldPods = compiled.oldPods?.(object);
  if (oldPods?.value) traits.hasOldPods = true;
  if (oldPods?.problem) traits.pods.problem ??= `its kind's test "oldPods" fails: ${oldPods.problem}`;
  // Any kind with a StatefulSet's retention policy means the same by it. An entry can make a stricter rule of it.
  const deletes = dig(object, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenScaled') === 'Delete';
  if (deletes && !hazards?.some(({ risk }) => risk === 'volume-loss')) traits.deletesVolumes = true;
  return traits;
}
