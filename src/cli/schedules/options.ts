import { Option, type CommandUnknownOpts } from '@commander-js/extra-typings';
import { valueOptionsSchema, type ValueOptions } from '../../domain/schedules/options.ts';
import { validate } from '../../domain/validate.ts';
import { parsedBy, wholeNumber } from '../support/options.ts';

const { defaultWindow, rampSteps, defaultTimeZone } = valueOptionsSchema.shape;

/** The flags that decide a schedule's value. Each is also a variable, so that all commands can be given the same. */
export function addValueOptions(command: CommandUnknownOpts): void {
  const defaults = valueOptionsSchema.parse({});
  const options = [
    new Option(
      '--default-window <duration>',
      `the ramp of a schedule that sets none (default: ${defaults.defaultWindow})`,
    )
      .env('KUBETIDE_DEFAULT_WINDOW')
      .argParser(parsedBy((text) => validate(defaultWindow, text))),
    new Option('--ramp-steps <count>', `the steps of each ramp (default: ${defaults.rampSteps})`)
      .env('KUBETIDE_RAMP_STEPS')
      .argParser(parsedBy((text) => validate(rampSteps, wholeNumber(text)))),
    new Option(
      '--default-time-zone <zone>',
      `for an entry with an empty or unknown zone (default: ${defaults.defaultTimeZone})`,
    )
      .env('KUBETIDE_DEFAULT_TIME_ZONE')
      .argParser(parsedBy((text) => validate(defaultTimeZone, text))),
  ];
  for (const option of options) command.addOption(option.helpGroup('Values of scaling schedules:'));
}

/** Those of `addValueOptions` that were given. */
export function givenValueOptions(command: CommandUnknownOpts): Partial<ValueOptions> {
  const flags = command.opts();
  const given = Object.entries(valueOptionsOf(command)).filter(([key]) => flags[key] !== undefined);
  return Object.fromEntries(given);
}

export function valueOptionsOf(command: CommandUnknownOpts): ValueOptions {
  return valueOptionsSchema.strip().parse(command.opts());
}
