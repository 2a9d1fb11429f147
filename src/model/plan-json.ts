import { type Fields, mapValues } from '../runtime/json.ts';
import type { MarkedChange } from '../secrets/sources.ts';

/** The parts that we read of `show -json`. */
export interface PlanJson {
  readonly terraform_version: string;
  readonly variables?: Record<string, { readonly value?: unknown }>;
  readonly configuration?: {
    readonly root_module?: { readonly variables?: Record<string, { readonly sensitive?: boolean }> };
  };
  readonly resource_changes?: readonly PlannedResource[];
  readonly resource_drift?: readonly PlannedResource[];
  readonly output_changes?: Record<string, ValueChange>;
  readonly action_invocations?: readonly {
    readonly address: string;
    readonly lifecycle_action_trigger?: {
      readonly triggering_resource_address: string;
      readonly action_trigger_event: string;
    };
  }[];
  /** Beside `check` blocks, it lists preconditions, postconditions and validations. */
  readonly checks?: readonly (CheckResult & { readonly instances?: readonly CheckResult[] })[];
}

export interface CheckResult {
  readonly address: { readonly kind?: string; readonly to_display: string };
  readonly status: string;
  readonly problems?: readonly { readonly message: string }[];
}

export interface ValueChange extends MarkedChange {
  readonly actions: readonly string[];
  /** Has the shape of the value, with `true` for each part that is known only after the apply. */
  readonly after_unknown?: unknown;
}

export interface PlannedResource {
  readonly address: string;
  readonly previous_address?: string;
  readonly mode: string;
  readonly deposed?: string;
  readonly action_reason?: string;
  readonly change: ValueChange & {
    readonly importing?: { readonly id?: string };
    readonly replace_paths?: readonly (readonly (string | number)[])[];
  };
}

/** Whether a field such as `after_unknown` or `after_sensitive` has `true` for any part of the value. */
export function marksAny(marks: unknown): boolean {
  return marks === true || (typeof marks === 'object' && marks !== null && Object.values(marks).some(marksAny));
}

export interface ShownPlan {
  readonly json: PlanJson;
  readonly jsonFile: string;
}

export function variablesIn({ variables = {} }: PlanJson): Fields {
  return mapValues(variables, ({ value }) => value);
}
