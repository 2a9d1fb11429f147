/** On a worker with much memory, V8 collects garbage rarely. Over thousands of requests that doubles a check's memory. */
export async function keepHeapSmall(): Promise<void> {
  const { setFlagsFromString } = await import('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=10 --optimize-for-size --no-opt');
}

/** Reading a large document leaves several times its size in garbage. This has V8 collect it early. */
export function expectGarbage(bytes: number): void {
  if (bytes < 2 ** 20) return;
  process.getBuiltinModule('node:v8').setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=10');
}
