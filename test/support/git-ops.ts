// Stand-ins for how Argo CD and Flux judge a resource. Argo CD's runs the shipped Lua; Flux's follows kstatus' rules.
import { readFileSync } from 'node:fs';
import { lauxlib, lua, lualib, to_luastring } from 'fengari';
import { parse } from 'yaml';

export const example = (path: string) => parse(readFileSync(`examples/${path}`, 'utf8'));

function toLua(value: unknown): string {
  if (typeof value === 'string') return `[==[${value}]==]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? false);
  if (Array.isArray(value)) return `{${value.map(toLua).join()}}`;
  return `{${Object.entries(value)
    .map(([key, field]) => `[ ${toLua(key)} ]=${toLua(field)}`)
    .join()}}`;
}

export function argoHealth(object: { kind: string }): string {
  const script = example('argocd/health.yaml').data[`resource.customizations.health.kubetide.dev_${object.kind}`];
  const state = lauxlib.luaL_newstate();
  lualib.luaL_openlibs(state);
  // Argo CD opens no library but the basic ones.
  const program = `string, math = nil, nil; obj = ${toLua(object)}; return (function() ${script} end)().status`;
  const failed = lauxlib.luaL_dostring(state, to_luastring(program));
  if (failed) throw new Error(lua.lua_tojsstring(state, -1));
  return lua.lua_tojsstring(state, -1);
}

export function fluxStatus({ metadata, status = {} }): string {
  const stateOf = (type: string) => status.conditions?.find((one) => one.type === type)?.status;
  if ((status.observedGeneration ?? metadata.generation) !== metadata.generation) return 'InProgress';
  if (stateOf('Reconciling') === 'True') return 'InProgress';
  if (stateOf('Stalled') === 'True') return 'Failed';
  return (stateOf('Ready') ?? 'True') === 'True' ? 'Current' : 'InProgress';
}
