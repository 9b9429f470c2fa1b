// Faults of agents. A pod that is deleted while the agent has no workflow leaves only the stored set to go by.
import type { Fault } from '../scene.ts';

const CALL_TIME = 3000;

const deletePod: Fault = ({ agents, journal }, random) => {
  const agent = random.pick(agents);
  return agent.cluster.gate.use(async () => {
    const pod = random.pick(await agent.pods());
    if (pod === undefined) return false;
    await agent.cluster.admin.delete(pod);
    journal.note(`${agent.name}: the pod ${pod.metadata.name} is deleted`);
    return true;
  });
};

export const AGENT_FAULTS: Record<string, Fault> = {
  'pod deleted': deletePod,

  async 'workflow terminated'({ stage, agents, journal }, random) {
    const { name, workflowId } = random.pick(agents);
    const { temporal } = stage.client.workflows;
    const terminate = () => temporal.workflow.getHandle(workflowId).terminate('injected by the fault suite');
    const isDone = await temporal.withDeadline(Date.now() + CALL_TIME, terminate).then(
      () => true,
      () => false,
    );
    if (isDone) journal.note(`${name}: its workflow is terminated`);
    return isDone;
  },
};
