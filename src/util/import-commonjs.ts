// A CommonJS package calls `require` for Node's own modules. When esbuild puts such a package in an
// ESM bundle, it passes those calls to the global `require`, which does not exist there, and the
// package throws as it loads.
//
// In a bundle, `import()` becomes `Promise.resolve().then(loadThePackage)`. So the package loads in
// one microtask, and a global that is set in the microtask before it and deleted in the one after
// it is seen by no other code. Outside a bundle the package loads later, with Node's own `require`.

/** Runs the `import()` of a CommonJS package that requires Node's own modules as it loads. */
export function importCommonJs<T>(load: () => Promise<T>): Promise<T> {
  if ("require" in globalThis) return load();
  queueMicrotask(() => Reflect.set(globalThis, "require", process.getBuiltinModule));
  const loading = load();
  queueMicrotask(() => Reflect.deleteProperty(globalThis, "require"));
  return loading;
}
