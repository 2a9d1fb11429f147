/** On a worker with much memory, V8 collects garbage rarely. Over thousands of requests that doubles a check's memory. */
export async function keepHeapSmall(): Promise<void> {
  const { setFlagsFromString } = await import('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=10 --optimize-for-size --no-opt');
}

/** For work on a large text, of which each step leaves a copy behind. Unlike `keepHeapSmall`, it keeps the code fast. */
export function collectSooner(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=10');
}
