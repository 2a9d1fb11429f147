/** On a roomy worker V8 lets garbage pile up. Over thousands of requests that would double a check's memory. */
export async function keepHeapSmall(): Promise<void> {
  const { setFlagsFromString } = await import('node:v8');
  setFlagsFromString('--semi-space-growth-factor=1 --heap-growing-percent=10 --optimize-for-size --no-opt');
}
