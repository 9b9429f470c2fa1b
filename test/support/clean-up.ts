// Runs with each file that uses the shared sandbox.
import { afterAll } from 'vitest';
import { deleteLeftoverHpas } from './sandbox.ts';

afterAll(deleteLeftoverHpas);
