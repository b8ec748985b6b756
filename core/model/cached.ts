interface Cache<Key, Value> {
  get(key: Key): Value | undefined;
  set(key: Key, value: Value): unknown;
}

/** What a Map or a WeakMap holds for the key, which is made the first time that it is asked for. */
export function cached<Key, Value>(cache: Cache<Key, Value>, key: Key, make: () => NoInfer<Value>): Value {
  const known = cache.get(key);
  if (known !== undefined && known !== null) return known;
  const value = make();
  cache.set(key, value);
  return value;
}

/** As `cached`, but the Map forgets its oldest entry when it has more than `most`. */
export function cachedAmong<Key, Value>(
  most: number,
  cache: Map<Key, Value>,
  key: Key,
  make: () => NoInfer<Value>,
): Value {
  const value = cached(cache, key, make);
  if (cache.size > most) cache.delete(cache.keys().next().value!);
  return value;
}

/** Works the first time that it is called. */
export function once<Value>(make: () => Value): () => Value {
  let made: { value: Value } | undefined;
  return () => {
    made ??= { value: make() };
    return made.value;
  };
}

/** Works once for each object, such as the array of columns that a run of blocks shares. */
export function memoized<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const cache = new WeakMap<Key, Value>();
  return (key) => cached(cache, key, () => make(key));
}
