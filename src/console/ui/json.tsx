import type { ComponentChild } from 'preact';
import { useMemo } from 'preact/hooks';
import { CodeBlock } from './code-block.tsx';

const TOKEN_PATTERN = /"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;

/** Above this token count, highlighting is disabled, because one element per token blocks rendering. */
const MAX_HIGHLIGHTED_TOKENS = 5000;

/** Indents and highlights `source` token by token. `JSON.parse` would round large integers and drop trailing zeros. */
function formatJson(source: string): ComponentChild[] | string {
  const tokens = source.match(TOKEN_PATTERN) ?? [];
  const isHighlighted = tokens.length <= MAX_HIGHLIGHTED_TOKENS;
  let depth = 0;
  const getLineBreak = () => `\n${'  '.repeat(depth)}`;

  const nodes = tokens.map((token, index) => {
    if (token === '{' || token === '[') {
      depth++;
      return token + getLineBreak();
    }
    if (token === '}' || token === ']') {
      depth--;
      return getLineBreak() + token;
    }
    if (token === ',') return `,${getLineBreak()}`;
    if (token === ':') return ': ';
    if (!isHighlighted) return token;
    const tokenType = tokens[index + 1] === ':' ? 'key' : token.startsWith('"') ? 'string' : 'literal';
    return (
      <span key={index} class={`json-${tokenType}`}>
        {token}
      </span>
    );
  });
  return isHighlighted ? nodes : nodes.join('');
}

export function JsonView({ source }: { source: string }) {
  return <CodeBlock>{useMemo(() => formatJson(source), [source])}</CodeBlock>;
}
