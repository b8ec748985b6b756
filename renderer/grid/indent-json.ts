const TOKEN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;

function isJsonNest(text: string): boolean {
  try {
    return /^[[{]/.test(text) && Boolean(JSON.parse(text));
  } catch {
    return false;
  }
}

/** Lays a JSON object or array out over lines, by its tokens: parsing and printing would round long numbers. */
export function indentJson(text: string): string {
  if (!isJsonNest(text)) return text;
  let depth = 0;
  const newLine = (): string => `\n${'  '.repeat(depth)}`;
  return text.replace(TOKEN, (token) => {
    if (token === '{' || token === '[') {
      depth++;
      return token + newLine();
    }
    if (token === '}' || token === ']') {
      depth--;
      return newLine() + token;
    }
    if (token === ',') return token + newLine();
    return token === ':' ? ': ' : token.trim();
  });
}
