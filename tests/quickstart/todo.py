"""A to-do server over stdio: python todo.py <data folder> [--form F] [--fault NAME]."""

import sys

# Under a file size limit, Python can leave a cut-off .pyc that breaks every later start.
sys.dont_write_bytecode = True

if __name__ == "__main__":
    import todo_one_tool
    import todo_prose
    import todo_typed
    from launch import serve
    from task_list import TaskList

    forms = {"typed": todo_typed.add_tools, "prose": todo_prose.add_tools, "one-tool": todo_one_tool.add_tools}
    serve("todo", TaskList, forms)
