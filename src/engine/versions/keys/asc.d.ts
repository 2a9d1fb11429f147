// The build and Jest both load these files as text.
declare module '*.asc' {
  const text: string;
  export default text;
}
