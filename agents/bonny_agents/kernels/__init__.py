"""The compiled code of the policies. It lies in one folder, since the compile cache watches a kernel's own."""
