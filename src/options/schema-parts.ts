export const DURATION = '^(0|(\\d+(\\.\\d+)?(ms|[dhms]))+)$';
/** A get's directory, and the name of one of its outputs. */
export const OUTPUT_REFERENCE = '^[^\\u0000]+/[^/]+$';

export const text = (description: string) => ({ type: 'string', minLength: 1, description }) as const;
export const flag = (description: string) => ({ type: 'boolean', description }) as const;
export const duration = (description: string) => ({ type: 'string', pattern: DURATION, description }) as const;
export const anyMap = (description: string) => ({ type: 'object', description }) as const;

/** Text that YAML may have turned into a number. */
export const scalar = (description: string) => ({ type: ['string', 'number'], description }) as const;

export const texts = (description: string) =>
  ({ type: 'array', items: { type: 'string', minLength: 1 }, description }) as const;

export const flagOrTexts = (description: string) =>
  ({ type: ['boolean', 'array'], items: { type: 'string', minLength: 1 }, description }) as const;

export const environment = (description: string, names = '^[^=\\u0000]+$') =>
  ({
    type: 'object',
    propertyNames: { pattern: names },
    additionalProperties: { type: ['string', 'number', 'boolean'], pattern: '^[^\\u0000]*$' },
    description,
  }) as const;

export function object<const Properties extends object, const Required extends readonly string[] = []>(
  description: string,
  properties: Properties,
  required?: Required,
) {
  const names = (required ?? []) as Required;
  return { type: 'object', description, properties, required: names, additionalProperties: false } as const;
}
