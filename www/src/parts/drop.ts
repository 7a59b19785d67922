// Files from a drop or from the system's dialog.

import { html, type TemplateResult } from "lit";

/** The files under a folder go by name, without hidden ones, and are called by their paths, as for `kerf ingest`. */
async function filesIn(entry: FileSystemEntry): Promise<File[]> {
  if (entry.isFile) {
    const file = await new Promise<File>((resolve, reject) => (entry as FileSystemFileEntry).file(resolve, reject));
    return [new File([file], entry.fullPath.slice(1))];
  }
  const [reader, entries] = [(entry as FileSystemDirectoryEntry).createReader(), [] as FileSystemEntry[]];
  for (let batch; (batch = await new Promise<FileSystemEntry[]>((resolve, reject) => reader.readEntries(resolve, reject))).length > 0; ) entries.push(...batch);
  const wanted = entries.filter(({ name }) => !name.startsWith(".")).sort((a, b) => (a.name < b.name ? -1 : 1));
  return (await Promise.all(wanted.map(filesIn))).flat();
}

/** Has an element take dropped files and folders, and have the attribute `dropping` while some are over it. */
export function acceptDrops(element: HTMLElement, isWanted: () => boolean, take: (files: File[]) => void): void {
  const hasFiles = (event: DragEvent): boolean => isWanted() && Boolean(event.dataTransfer?.types.includes("Files"));
  element.addEventListener("dragover", (event) => {
    if (element.toggleAttribute("dropping", hasFiles(event))) event.preventDefault();
  });
  element.addEventListener("dragleave", () => element.removeAttribute("dropping"));
  element.addEventListener("drop", (event) => {
    element.removeAttribute("dropping");
    if (!hasFiles(event)) return;
    event.preventDefault();
    const found = [...(event.dataTransfer?.items ?? [])].map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? filesIn(entry) : Promise.resolve(item.getAsFile() ?? []);
    });
    void Promise.all(found).then((files) => take(files.flat()));
  });
}

export function fileButton(label: string, take: (files: File[]) => void): TemplateResult {
  const chosen = (event: Event): void => {
    const input = event.target as HTMLInputElement;
    if (input.files?.length) take([...input.files]);
    input.value = "";
  };
  return html`<label class="button">${label}<input class="unseen" type="file" multiple @change=${chosen} /></label>`;
}
