import { useGet } from "~/api/queries";
import { suggestions } from "~/forms/form";

/** A browser's own list of suggestions is slow past some hundreds. */
const most = 500;

const options = (names: string[] = []) => names.slice(0, most).map((name) => <option key={name} value={name} />);

export function Suggestions({ tasks }: { tasks: string[] }) {
  const sources = useGet("/api/sources", {}).data;
  return (
    <>
      <datalist id={suggestions.tasks}>{options(tasks)}</datalist>
      <datalist id={suggestions.sources}>{options(sources?.map(({ name }) => name))}</datalist>
    </>
  );
}
