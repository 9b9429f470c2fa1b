import type { V1SubjectAccessReview, V1SubjectAccessReviewSpec } from '@kubernetes/client-node';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { SECOND } from '../../domain/duration.ts';
import { schemaOf, type Wire } from '../../domain/wire.ts';
import type { Api } from '../../kube/client/api.ts';
import type { Resource } from '../../kube/client/resource.ts';
import type { User } from './front-proxy.ts';
import { METRICS_GROUP, type Route } from './routes.ts';
import { StatusError } from './status.ts';

const REVIEWS: Resource = {
  apiVersion: 'authorization.k8s.io/v1',
  kind: 'SubjectAccessReview',
  plural: 'subjectaccessreviews',
};

const reviewSchema = schemaOf<V1SubjectAccessReview>()(z.object({ status: z.object({ allowed: z.boolean() }) }));

/** Leaves each decision to the API server, and remembers its answers briefly. */
export class Authorizer {
  readonly #api: Api;
  readonly #answers = new LRUCache<string, Promise<boolean>>({ max: 10_000, ttl: 10 * SECOND });

  constructor(api: Api) {
    this.#api = api;
  }

  async authorize(user: User, route: Route): Promise<void> {
    if (!(await this.#mayGet(user, route)))
      throw new StatusError(403, `user ${JSON.stringify(user.user)} may not get this`);
  }

  async #mayGet(user: User, route: Route): Promise<boolean> {
    if (route.type !== 'metric') {
      // The API server reads discovery twice a minute, and passes it on to every signed-in user.
      if (user.groups.includes('system:authenticated')) return true;
      return this.#ask({ ...user, nonResourceAttributes: { verb: 'get', path: route.path } });
    }
    const { version, namespace, resource, name, metric: subresource } = route;
    const api = { verb: 'get', group: METRICS_GROUP, version };
    // The HPA controller may read every metric, so one review covers all of its HPAs.
    return (
      (await this.#ask({ ...user, resourceAttributes: { ...api, resource: '*', subresource: '*' } })) ||
      this.#ask({ ...user, resourceAttributes: { ...api, namespace, resource, name, subresource } })
    );
  }

  #ask(spec: Wire<V1SubjectAccessReviewSpec>): Promise<boolean> {
    const key = JSON.stringify(spec);
    const known = this.#answers.get(key);
    if (known !== undefined) return known;
    const body: Wire<V1SubjectAccessReview> = { apiVersion: REVIEWS.apiVersion, kind: REVIEWS.kind, spec };
    const allowed = this.#api
      .create({ resource: REVIEWS }, body, { priority: 'urgent' })
      .then((review) => reviewSchema.parse(review).status.allowed);
    this.#answers.set(key, allowed);
    allowed.catch(() => this.#answers.delete(key));
    return allowed;
  }
}
