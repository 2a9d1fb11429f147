/** Text that is HTML already. Everything else is escaped on its way into the page. */
export class Html {
  constructor(readonly text: string) {}
}

export type Markup = Html | string | number | false | undefined | readonly Markup[];

export function escaped(text: string): string {
  if (!/[&<>"]/.test(text)) return text;
  return text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('"', '&quot;');
}

/** The tag for all of the page's markup. Attributes must stand in double quotes. */
export function html(markup: TemplateStringsArray, ...values: readonly Markup[]): Html {
  let text = markup[0] ?? '';
  for (let index = 0; index < values.length; index++) text += textOf(values[index]) + markup[index + 1];
  return new Html(text);
}

function textOf(content: Markup): string {
  if (typeof content === 'string') return escaped(content);
  if (content instanceof Html) return content.text;
  if (typeof content === 'number') return String(content);
  return content ? content.map(textOf).join('') : '';
}
