import { FileUp } from "lucide-react";
import { formatBytes } from "./bytes";

interface Props {
  label: string;
  accept?: string;
  file?: File;
  onChange: (file?: File) => void;
}

/** The input covers the whole box unseen, so the browser deals with clicks, keys and drops. */
export function FilePicker({ label, accept, file, onChange }: Props) {
  return (
    <div className="file-picker">
      <FileUp />
      {file ? `${file.name} · ${formatBytes(file.size)}` : label}
      <input type="file" aria-label={label} accept={accept} onChange={(event) => onChange(event.target.files?.[0])} />
    </div>
  );
}
