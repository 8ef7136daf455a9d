/** A field's name without the differences that people overlook: case, and spaces around it. */
export function looseName(name: string): string {
  return name.trim().toLowerCase().normalize();
}
