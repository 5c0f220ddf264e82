import "./ui.css";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";

interface Props {
  title: string;
  /** Links to what the page lies within. */
  within?: ReactNode;
  badges?: ReactNode;
  actions?: ReactNode;
  tabs?: ReactNode;
  children: ReactNode;
}

export function Page({ title, within, badges, actions, tabs, children }: Props) {
  useDocumentTitle(`${title} · Sealane`);
  return (
    <>
      <header className="page-head">
        <div className="row">
          {within && <div className="crumb row clip">{within}</div>}
          <h1 className="clip">{title}</h1>
          {badges}
          <div className="row push" style={{ flex: "none" }}>
            {actions}
          </div>
        </div>
        {tabs && (
          <nav className="tabs" aria-label={title}>
            {tabs}
          </nav>
        )}
      </header>
      <div className="page-body column">{children}</div>
    </>
  );
}
