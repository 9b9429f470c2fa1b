/** What a worker answers to a query that new events have overtaken. `workflows/support/interceptors.ts` says why. */
export const OVERTAKEN_QUERY = 'the workflow has had news since this query was sent: ask again';

const TRIES = 3;

/** Temporal holds the next query back until the workflow has dealt with the news. */
export async function askAgainIfOvertaken<Answer>(query: () => Promise<Answer>): Promise<Answer> {
  for (let tries = 1; ; tries++) {
    try {
      return await query();
    } catch (error) {
      if (tries === TRIES || !(error instanceof Error) || !error.message.includes(OVERTAKEN_QUERY)) throw error;
    }
  }
}
